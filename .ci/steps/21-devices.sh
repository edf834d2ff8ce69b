# The core operators' suites on the other kinds of device, which ./check only samples at random.
build wgk_cli
add_lavapipe
suite() { "$build_dir/wgk" test Softmax LayerNormalization ReduceSumSquare ArgMin TopK --sample "$@"; }
LP_NATIVE_VECTOR_WIDTH=128 suite
LP_NATIVE_VECTOR_WIDTH=512 suite
suite --without subgroups
suite --default-limits
