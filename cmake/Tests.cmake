find_package(doctest REQUIRED)

# Test code takes far longer to optimise than to run.
add_library(test_settings INTERFACE)
target_compile_options(test_settings INTERFACE $<$<CONFIG:Release>:-O0>)
target_compile_definitions(test_settings INTERFACE
  WGK_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WGK_PROGRAM="${PROJECT_BINARY_DIR}/wgk")
# With Clang, doctest would name cases by their lines, which joined sources share.
target_compile_definitions(test_settings INTERFACE DOCTEST_COUNTER=__COUNTER__)
target_compile_options(test_settings INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
target_include_directories(test_settings INTERFACE tests)
target_link_libraries(test_settings INTERFACE wgk_tools doctest::doctest)

# main.cpp cannot use the precompiled header, and CMake makes one only for a source that does.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_main OBJECT tests/main.cpp ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_main PRIVATE test_settings)
wgk_precompile(test_main <doctest/doctest.h>)
set_source_files_properties(tests/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# The *_test.cpp files of tests/NAME/ make the program NAME_tests.
file(GLOB test_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true tests/*)
foreach(folder IN LISTS test_folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    cmake_path(GET folder FILENAME name)
    add_executable(${name}_tests ${sources})
    set_target_properties(${name}_tests PROPERTIES
      UNITY_BUILD ${WGK_JOIN_SOURCES} UNITY_BUILD_BATCH_SIZE 0)
    target_link_libraries(${name}_tests PRIVATE test_main test_settings)
    wgk_reuse_precompiled(${name}_tests test_main)
    add_test(NAME unit.${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()

# The threading tests alone, so that ThreadSanitizer's build needs only the library.
add_executable(threads_only EXCLUDE_FROM_ALL tests/main.cpp tests/gpu/threads_test.cpp
  tests/gpu/completions_test.cpp tests/gpu/workers_test.cpp)
target_compile_definitions(threads_only PRIVATE WGK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(threads_only PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(threads_only PRIVATE tests)
target_link_libraries(threads_only PRIVATE wgk wgk_internal doctest::doctest)

add_library(faulty_driver MODULE tests/gpu/faulty_driver.cpp)
target_link_libraries(faulty_driver PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(gpu_tests PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(gpu_tests faulty_driver)
set_source_files_properties(tests/gpu/driver_faults_test.cpp PROPERTIES
  COMPILE_DEFINITIONS WGK_FAULTY_DRIVER="$<TARGET_FILE:faulty_driver>" SKIP_PRECOMPILE_HEADERS ON)

target_link_libraries(hub_tests PRIVATE wgk_hub)
add_dependencies(hub_tests wgk_cli)
add_dependencies(cli_tests wgk_cli)
add_dependencies(package_tests wgk_cli)

include(cmake/Fuzzers.cmake)
include(cmake/KernelTests.cmake)

# `.ci/run web` runs on Dawn what this writes.
add_executable(case_files tests/web/case_files.cpp)
target_link_libraries(case_files PRIVATE test_settings)
