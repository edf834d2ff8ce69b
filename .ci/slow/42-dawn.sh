# Every operator's exported calls on Dawn.
use_node_tools
build wgk_cli exported_cases
add_lavapipe
use_scratch_folder
lend_vulkan_loader
node tests/web/dawn.mjs "$build_dir"
