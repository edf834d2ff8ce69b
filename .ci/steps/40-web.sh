# Exported calls in Chromium, and those of a few operators on Dawn.
if ! command -v chromium; then
  apt-get update --quiet
  apt-get install --quiet --yes --no-install-recommends chromium
fi
use_node_tools
build wgk_cli exported_cases
add_lavapipe
node tests/web/chromium.mjs "$build_dir"
use_scratch_folder
lend_vulkan_loader
node tests/web/dawn.mjs "$build_dir" Softmax LayerNormalization ArgMin Add Gather MatMul
