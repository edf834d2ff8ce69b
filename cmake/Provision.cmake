# A project that takes wgk in by FetchContent, or pip, may never have heard of wgpu-native.
find_package(WgpuNative QUIET)
set(provision_by_default OFF)
if(NOT WgpuNative_FOUND AND (SKBUILD OR NOT PROJECT_IS_TOP_LEVEL))
  set(provision_by_default ON)
endif()
option(WGK_PROVISION "Install the pinned libraries from conda-forge into the build folder"
       ${provision_by_default})

if(WGK_PROVISION)
  set(provisioned ${PROJECT_BINARY_DIR}/dependencies)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env WGK_PYTHON=${Python_EXECUTABLE}
            ${PROJECT_SOURCE_DIR}/scripts/provision ${provisioned} libraries
    COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dependencies.txt)
  list(PREPEND CMAKE_PREFIX_PATH ${provisioned})
endif()
