# Finds wgpu-native, which has no CMake package, and defines WgpuNative::WgpuNative.
find_library(WgpuNative_LIBRARY wgpu_native)
find_path(WgpuNative_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(WgpuNative
  REQUIRED_VARS WgpuNative_LIBRARY WgpuNative_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Add the folder that holds wgpu-native 27 to CMAKE_PREFIX_PATH.")

if(WgpuNative_FOUND AND NOT TARGET WgpuNative::WgpuNative)
  add_library(WgpuNative::WgpuNative SHARED IMPORTED)
  # Without IMPORTED_NO_SONAME, what links the library would record its absolute path.
  set_target_properties(WgpuNative::WgpuNative PROPERTIES
    IMPORTED_LOCATION ${WgpuNative_LIBRARY}
    IMPORTED_NO_SONAME ON
    INTERFACE_INCLUDE_DIRECTORIES ${WgpuNative_INCLUDE_DIR})
endif()
