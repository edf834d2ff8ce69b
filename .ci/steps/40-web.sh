# The npm package: on Dawn in Node, installed from its tarball, and as the demo in Chromium.
if ! command -v chromium; then
  apt-get update --quiet
  apt-get install --quiet --yes --no-install-recommends chromium
fi
use_node_tools
build wgk_cli case_files
add_lavapipe
use_scratch_folder
rm -f build/dist/wgk-*.tgz
scripts/release npm
tsc --project demo
(
  use_lint_tools
  sysroot=$(echo .deps/emscripten/lib/emscripten-*/cache/sysroot)
  clang-tidy --quiet --header-filter=bindings/js build/wasm/CMakeFiles/wgk.dir/Unity/*bindings_js*.cxx -- \
    --no-default-config --target=wasm32-emscripten --sysroot="$sysroot" -std=c++20 -Iinclude -Isrc \
    -isystem "$sysroot/include/compat" -isystem build/wasm/headers
)
node tests/web/chromium.mjs "$build_dir"
node tests/web/demo.mjs
lend_vulkan_loader
node --test tests/web/node/*.test.mjs
node tests/web/dawn.mjs "$build_dir" Softmax ArgMin Add Gather MatMul
node tests/web/packed.mjs build/dist/wgk-*.tgz
