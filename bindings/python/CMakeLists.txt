# The wheel's native parts. pip configures this through the top-level project.
find_package(Python 3.10 REQUIRED
  COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS core.cpp)
target_link_libraries(_core PRIVATE wgk_internal)

# WGK_PREBUILT is a build folder of these sources, with shared libraries and the command.
if(WGK_PREBUILT)
  target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(_core PRIVATE
    ${WGK_PREBUILT}/libwgk_hub.so ${WGK_PREBUILT}/libwgk.so WgpuNative::WgpuNative)
  install(PROGRAMS ${WGK_PREBUILT}/wgk DESTINATION wgk)
  set(compiled _core)
else()
  target_link_libraries(_core PRIVATE wgk_hub)
  set(compiled _core wgk wgk_hub wgk_cli)
endif()

# auditwheel finds the libraries to copy by these paths, and then rewrites them.
get_filename_component(wgpu_folder ${WgpuNative_LIBRARY} DIRECTORY)
set(search_path "$ORIGIN" ${WGK_PREBUILT} ${wgpu_folder})
set_target_properties(${compiled} PROPERTIES
  INSTALL_RPATH "${search_path}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${compiled} DESTINATION wgk)
