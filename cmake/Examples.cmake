# Each examples/NAME.cpp or .c is build/examples/NAME, and sees only what a user would. As a test, it
# must print examples/expected/NAME.txt. The one that downloads a model is tested by CI alone.
enable_language(C)
file(GLOB examples CONFIGURE_DEPENDS examples/*.cpp examples/*.c)
if(NOT TARGET wgk_hub)
  list(FILTER examples EXCLUDE REGEX "stream_tokens.cpp$")
endif()
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE wgk::wgk)
  set_target_properties(example_${name} PROPERTIES LINKER_LANGUAGE CXX
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY examples)
  if(name STREQUAL stream_tokens)
    target_link_libraries(example_${name} PRIVATE wgk::hub)
    continue()
  endif()
  add_test(NAME example.${name}
    COMMAND bash -o pipefail -c "\"$0\" | diff -u \"$1\" -" $<TARGET_FILE:example_${name}>
            ${PROJECT_SOURCE_DIR}/examples/expected/${name}.txt)
endforeach()

# Each benchmarks/NAME.cpp is build/benchmarks/NAME.
file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
foreach(source IN LISTS benchmarks)
  cmake_path(GET source STEM name)
  add_executable(benchmark_${name} ${source})
  target_link_libraries(benchmark_${name} PRIVATE wgk_tools)
  set_target_properties(benchmark_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY benchmarks)
endforeach()
