# The core operators' cases on every variant, and every family on the kinds of device that ./check
# only samples at random.
build wgk_cli
add_lavapipe
"$build_dir/wgk" test Softmax LayerNormalization ReduceSumSquare ArgMin TopK --jobs 2
suite() { "$build_dir/wgk" test --sample --by-family --jobs 2 "$@"; }
LP_NATIVE_VECTOR_WIDTH=128 suite
LP_NATIVE_VECTOR_WIDTH=512 suite
suite --default-limits --without subgroups,shader-f16
