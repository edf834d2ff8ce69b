# The wheel's native parts. pip configures this through the top-level project.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core.cpp)
target_link_libraries(_core PRIVATE wgk_hub wgk_internal)
target_compile_definitions(_core PRIVATE WGK_VERSION="${PROJECT_VERSION}")

# auditwheel finds the libraries to copy by these paths, and then rewrites them.
get_filename_component(wgpu_folder ${WgpuNative_LIBRARY} DIRECTORY)
set_target_properties(_core wgk wgk_hub wgk_cli PROPERTIES
  INSTALL_RPATH "$ORIGIN;${wgpu_folder}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core wgk wgk_hub wgk_cli DESTINATION wgk)
