# The compiler and libraries that ./wgk installs into .deps/build.
get_filename_component(deps ${CMAKE_CURRENT_LIST_DIR}/../.deps/build ABSOLUTE)

set(CMAKE_C_COMPILER ${deps}/bin/clang)
set(CMAKE_CXX_COMPILER ${deps}/bin/clang++)
set(CMAKE_SYSROOT_LINK ${deps}/x86_64-conda-linux-gnu/sysroot)
set(CMAKE_MAKE_PROGRAM ${deps}/bin/ninja CACHE FILEPATH "")
add_link_options(-fuse-ld=lld)  # pip may bring a CMake too old for CMAKE_LINKER_TYPE.
list(PREPEND CMAKE_PREFIX_PATH ${deps})
set(CMAKE_BUILD_RPATH ${deps}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")

# conda's default options would leave this folder's path in installed files. The -L makes the
# linker take the shared C++ library, not the static one beside the compiler.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "--no-default-config \"-L${deps}/lib\"")
endforeach()
