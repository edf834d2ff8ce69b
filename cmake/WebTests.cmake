# Exported calls on Dawn and in Chromium. Each is skipped where its tools are not installed.
add_executable(exported_cases tests/web/exported_cases.cpp)
target_link_libraries(exported_cases PRIVATE test_settings)

foreach(name dawn chromium)
  add_test(NAME web.${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND sh -c "command -v node || exit 77; exec node tests/web/${name}.mjs \"$0\""
            ${PROJECT_BINARY_DIR})
  set_tests_properties(web.${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# Dawn opens the Vulkan loader by name, and the only one may be that beside wgpu-native.
set_tests_properties(web.dawn PROPERTIES ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_append:$<TARGET_FILE_DIR:WgpuNative::WgpuNative>)
