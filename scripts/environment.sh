# shellcheck shell=bash
# Sourced by ./wgk, ./check and .ci/run, after they set $root to the checkout.

deps=${root:?}/.deps/build
build_dir=$root/build/release
toolchain=$root/cmake/PinnedToolchain.cmake

# Adds lavapipe to the Vulkan drivers that the loader finds by itself. A real GPU is still seen and
# preferred, and the loader ignores this variable when the user has set VK_DRIVER_FILES.
add_lavapipe() {
  local driver=$deps/share/vulkan/icd.d/lvp_icd.x86_64.json
  [[ :${VK_ADD_DRIVER_FILES-}: == *:"$driver":* ]] ||
    export VK_ADD_DRIVER_FILES=${VK_ADD_DRIVER_FILES:+$VK_ADD_DRIVER_FILES:}$driver
}

# Runs a command without the compiler flags that the user's shell exports for another toolchain.
without_user_flags() {
  env -u CXXFLAGS -u LDFLAGS -u CMAKE_PREFIX_PATH "$@"
}

provision_build_tools() {
  "$root/scripts/provision" "$deps" libraries toolchain lavapipe
}

# `npm pack` passes its own options on, in variables.
install_node_tools() {
  npm install --prefix "$root" --silent --no-package-lock --no-audit --no-fund --ignore-scripts \
    --no-dry-run --no-json --include=dev
}

# Usage: configure FOLDER [CMAKE_OPTION...]
configure() {
  without_user_flags "$deps/bin/cmake" -S "$root" -B "$1" -G Ninja --toolchain "$toolchain" \
    --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON \
    -DWGK_BUNDLE_DEPENDENCIES=ON "${@:2}"
}

# Usage: build [TARGET...]
# Provisions, configures and builds as far as each is needed, one process at a time.
build() {
  mkdir -p "$root/build"
  {
    flock --nonblock 8 || { echo 'wgk: waiting for another build' && flock 8; }
    provision_build_tools
    if [[ $deps.receipt -nt $build_dir/configured || $toolchain -nt $build_dir/configured ]]; then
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
    [[ -z $(find "$root"/{CMakeLists.txt,dependencies.txt,cmake,include,kernels,src,tools} \
      -newer "$stamp" -print -quit) ]]
}
