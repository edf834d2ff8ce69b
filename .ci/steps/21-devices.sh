# The core operators' cases on every variant, and on the kinds of device that ./check only samples
# at random. The other operators share their traversals.
build wgk_cli
add_lavapipe
suite() { "$build_dir/wgk" test Softmax LayerNormalization ReduceSumSquare ArgMin TopK --jobs 2 "$@"; }
suite
LP_NATIVE_VECTOR_WIDTH=128 suite --sample
LP_NATIVE_VECTOR_WIDTH=512 suite --sample
suite --sample --without subgroups
suite --sample --default-limits
