cmake_minimum_required(VERSION 3.25)
file(STRINGS include/wgk/version.hpp wgk_version REGEX "^#define WGK_VERSION_[A-Z]+ [0-9]+$")
list(TRANSFORM wgk_version REPLACE ".* " "")
list(JOIN wgk_version . wgk_version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/wgk/version.hpp)
project(wgk VERSION ${wgk_version} DESCRIPTION "GPU kernels for ONNX operators, on WebGPU" LANGUAGES CXX)

option(WGK_BUILD_PROGRAM "Build the wgk command" ${PROJECT_IS_TOP_LEVEL})
option(WGK_BUILD_TESTS "Build the tests, which need the command" ${PROJECT_IS_TOP_LEVEL})
option(WGK_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WGK_BUILD_HUB "Build wgk::hub, which needs libcurl; the command does too" OFF)
option(WGK_INSTALL "Make install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(WGK_BUNDLE_DEPENDENCIES "Install the shared libraries that wgk needs beside it" OFF)
option(WGK_JOIN_SOURCES "Compile each folder of sources as one unit" ON)
include(CMakeDependentOption)
# Compiler caches cannot cache what uses a precompiled header.
cmake_dependent_option(WGK_PRECOMPILE_HEADERS "Precompile the dependencies' headers" ON
                       "NOT CMAKE_CXX_COMPILER_LAUNCHER" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  enable_testing()
endif()
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(cmake/Provision.cmake)
find_package(WgpuNative REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(WGK_BOOST_HEADERS boost/hash2/sha2.hpp REQUIRED)
find_package(Threads REQUIRED)

# Adds the sources in these folders to a target. A folder's files instantiate the same templates, so
# as one unit they compile in half the time. Their private names must then differ.
function(wgk_add_layers target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WGK_JOIN_SOURCES} UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()

# Precompiles the headers that most files include, and any others given.
function(wgk_precompile target)
  if(WGK_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp ${ARGN})
  endif()
endfunction()

function(wgk_reuse_precompiled target source_target)
  if(WGK_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${source_target})
  endif()
endfunction()

# What the project's own code needs in order to include the headers in src/.
add_library(wgk_internal INTERFACE)
target_include_directories(wgk_internal INTERFACE src)
target_include_directories(wgk_internal SYSTEM INTERFACE ${WGK_BOOST_HEADERS})
target_link_libraries(wgk_internal INTERFACE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)

# A wheel of libraries that are built already needs only the extension.
if(SKBUILD AND WGK_PREBUILT)
  add_subdirectory(bindings/python)
  return()
endif()

# The library that users link.
add_library(wgk)
add_library(wgk::wgk ALIAS wgk)
wgk_add_layers(wgk src/core src/jinja src/package src/plan src/io src/graph src/onnx src/decoder
               src/compile src/gpu src/runtime src/api)
wgk_precompile(wgk)
set_target_properties(wgk PROPERTIES POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL "")
target_compile_features(wgk PUBLIC cxx_std_20)
target_include_directories(wgk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wgk PUBLIC WgpuNative::WgpuNative
  PRIVATE $<BUILD_INTERFACE:wgk_internal> fmt::fmt Threads::Threads
          ${CMAKE_DL_LIBS})
if(BUILD_SHARED_LIBS AND LINUX)
  # Otherwise an unoptimised caller's copies of standard templates would replace the library's own.
  target_link_options(wgk PRIVATE LINKER:-Bsymbolic-functions)
endif()
include(cmake/EmbedKernels.cmake)

if(WGK_BUILD_HUB OR WGK_BUILD_PROGRAM OR WGK_BUILD_TESTS)
  include(cmake/Hub.cmake)
endif()

if(WGK_BUILD_PROGRAM OR WGK_BUILD_TESTS OR WGK_BUILD_EXAMPLES)
  # References and measurement: what the command and the tests need beyond the library.
  add_library(wgk_tools STATIC)
  wgk_add_layers(wgk_tools tools/testing tools/bench)
  target_include_directories(wgk_tools PUBLIC tools)
  wgk_reuse_precompiled(wgk_tools wgk)
  set_target_properties(wgk_tools PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(wgk_tools PUBLIC wgk wgk_internal)
endif()

if(WGK_BUILD_PROGRAM OR WGK_BUILD_TESTS)
  find_package(CLI11 REQUIRED)
  find_package(indicators REQUIRED)
  find_library(WGK_LIBZIP zip REQUIRED)
  find_path(WGK_LIBZIP_HEADERS zip.h REQUIRED)
  add_executable(wgk_cli)
  wgk_add_layers(wgk_cli tools/cli)
  wgk_precompile(wgk_cli)
  # The commands only parse and print, and optimising them would lengthen a first build by a tenth.
  target_compile_options(wgk_cli PRIVATE $<$<CONFIG:Release>:-O0>)
  set_target_properties(wgk_cli PROPERTIES OUTPUT_NAME wgk)
  target_link_libraries(wgk_cli PRIVATE wgk_tools wgk_hub CLI11::CLI11 indicators::indicators
                        ${WGK_LIBZIP})
  target_include_directories(wgk_cli SYSTEM PRIVATE ${WGK_LIBZIP_HEADERS})
endif()

if(WGK_BUILD_EXAMPLES)
  include(cmake/Examples.cmake)
endif()
if(WGK_BUILD_TESTS)
  include(cmake/Tests.cmake)
endif()
if(SKBUILD)
  add_subdirectory(bindings/python)
elseif(WGK_INSTALL)
  include(cmake/Install.cmake)
endif()
