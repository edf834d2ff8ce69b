# The runtime as one WebAssembly module, with no JavaScript of Emscripten's. ./build runs this.
cmake_minimum_required(VERSION 3.25)
project(wgk_wasm LANGUAGES CXX)
cmake_path(SET WGK_ROOT NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include_directories(${WGK_ROOT}/include ${WGK_ROOT}/src)
include_directories(SYSTEM ${WGK_HEADERS})
add_compile_definitions(FMT_HEADER_ONLY FMT_USE_LOCALE=0 NDEBUG)
add_compile_options(-Oz -fwasm-exceptions -Wall -Wextra -Wno-missing-field-initializers)

# -Oz saves a quarter of the download, but inlines too little for the layers that every call runs.
set(hot_layers jinja plan gpu runtime)
add_library(hot OBJECT)
target_compile_options(hot PRIVATE -Os)
add_executable(wgk $<TARGET_OBJECTS:hot>)
set_target_properties(wgk PROPERTIES SUFFIX .wasm)
set_target_properties(wgk hot PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(layer core jinja package plan io graph onnx decoder compile gpu runtime ../bindings/js/core)
  file(GLOB sources CONFIGURE_DEPENDS ${WGK_ROOT}/src/${layer}/*.cpp)
  # The binding stands in for these.
  list(FILTER sources EXCLUDE REGEX "/(on_disk|core/files|gpu/adapter)\\.cpp$")
  string(MAKE_C_IDENTIFIER ${layer} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  if(layer IN_LIST hot_layers)
    target_sources(hot PRIVATE ${sources})
  else()
    target_sources(wgk PRIVATE ${sources})
  endif()
endforeach()
include(${WGK_ROOT}/cmake/EmbedKernels.cmake)

target_link_options(wgk PRIVATE -Oz -fwasm-exceptions --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
                    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB -sSTACK_SIZE=4MB -sABORTING_MALLOC=0
                    -Wl,--stack-first -Wno-version-check)
