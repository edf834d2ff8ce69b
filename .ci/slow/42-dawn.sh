# Every operator's variants on Dawn, through the npm package.
use_node_tools
build wgk_cli case_files
bindings/js/build
add_lavapipe
use_scratch_folder
lend_vulkan_loader
node tests/web/dawn.mjs "$build_dir"
