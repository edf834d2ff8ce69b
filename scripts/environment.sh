# shellcheck shell=bash
# Sourced by ./wgk, ./check and .ci/run, after they set $root to the checkout.

deps=${root:?}/.deps/build
build_dir=$root/build/release

# Adds lavapipe to the Vulkan drivers that the loader finds by itself. A real GPU is still seen and
# preferred, and the loader ignores this variable when the user has set VK_DRIVER_FILES.
add_lavapipe() {
  local driver=$deps/share/vulkan/icd.d/lvp_icd.x86_64.json
  [[ :${VK_ADD_DRIVER_FILES-}: == *:"$driver":* ]] ||
    export VK_ADD_DRIVER_FILES=${VK_ADD_DRIVER_FILES:+$VK_ADD_DRIVER_FILES:}$driver
}

# Usage: configure FOLDER [CMAKE_OPTION...]
# Configures a build with the pinned toolchain, whatever flags the user's shell exports.
configure() {
  env -u CXXFLAGS -u LDFLAGS -u CMAKE_PREFIX_PATH -u CMAKE_TOOLCHAIN_FILE \
    "$deps/bin/cmake" -S "$root" -B "$1" -G Ninja --log-level=WARNING \
    -DCMAKE_MAKE_PROGRAM="$deps/bin/ninja" -DCMAKE_CXX_COMPILER="$deps/bin/clang++" \
    -DCMAKE_LINKER_TYPE=LLD -DCMAKE_PREFIX_PATH="$deps" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' -DBUILD_SHARED_LIBS=ON -DWGK_PRECOMPILE_HEADERS=ON \
    "${@:2}"
}

# Usage: build [TARGET...]
# Provisions, configures and builds as far as each is needed, one process at a time.
build() {
  mkdir -p "$root/build"
  {
    flock --nonblock 8 || { echo 'wgk: waiting for another build' && flock 8; }
    "$root/scripts/provision" "$deps" libraries toolchain lavapipe
    if [[ ! $build_dir/configured -nt $deps.receipt ]]; then
      rm -rf "$build_dir"
      configure "$build_dir"
      touch "$build_dir/configured"
    fi
    # The stamp bears the time at which the build began, so an edit during the build is not missed.
    echo "$root" >"$build_dir/started"
    "$deps/bin/ninja" -C "$build_dir" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
    mv "$build_dir/started" "$build_dir/built"
  } 8>>"$build_dir.lock" </dev/null >&2
}

# Succeeds when no source has changed since the last build. Ninja would take ten times as long to
# say so. A folder's own time shows that a file was added or removed.
program_is_current() {
  local stamp=$build_dir/built
  [[ -x $build_dir/wgk && -d $deps && -f $stamp && $(<"$stamp") == "$root" ]] &&
    [[ -z $(find "$root"/{CMakeLists.txt,dependencies.txt,cmake,include,kernels,src} \
      -newer "$stamp" -print -quit) ]]
}
