include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wgk)

# Each library has an export of its own, so that a user of wgk::wgk need not find libcurl.
# Relative search paths let the installation move.
foreach(library wgk wgk_hub)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/wgk"
      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    install(TARGETS ${library} EXPORT ${library} RUNTIME_DEPENDENCY_SET needed
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${library} NAMESPACE wgk:: FILE ${library}Targets.cmake
            DESTINATION ${package_dir})
  endif()
endforeach()
if(TARGET wgk_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(wgk_cli PROPERTIES
    INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/${bin_to_lib}/wgk")
  install(TARGETS wgk_cli RUNTIME_DEPENDENCY_SET needed)
endif()
install(DIRECTORY include/wgk TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC OPTIONAL)

if(WGK_BUNDLE_DEPENDENCIES)
  if(NOT BUILD_SHARED_LIBS)
    message(FATAL_ERROR "WGK_BUNDLE_DEPENDENCIES needs BUILD_SHARED_LIBS")
  endif()
  install(FILES ${WgpuNative_LIBRARY} TYPE LIB)
  install(FILES ${WgpuNative_INCLUDE_DIR}/webgpu.h ${WgpuNative_INCLUDE_DIR}/wgpu.h TYPE INCLUDE)
  # Unset, this policy warns of each library found by a path such as lib/./libz.so.
  install(CODE "if(POLICY CMP0207)\n cmake_policy(SET CMP0207 NEW)\n endif()")
  # The rest go into a folder of their own, where they cannot hide the system's copies. The C and
  # C++ libraries are always the system's, because the GPU's driver needs those.
  install(RUNTIME_DEPENDENCY_SET needed DESTINATION ${CMAKE_INSTALL_LIBDIR}/wgk
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\\+\\+|wgpu_native)\\.so")
endif()

configure_package_config_file(cmake/wgkConfig.cmake.in wgkConfig.cmake
  INSTALL_DESTINATION ${package_dir})
# Source stays compatible across releases. Binaries need not, hence the SOVERSION above.
write_basic_package_version_file(wgkConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/wgkConfig.cmake ${PROJECT_BINARY_DIR}/wgkConfigVersion.cmake
              cmake/FindWgpuNative.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME wgk-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
