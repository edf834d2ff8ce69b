# Hugging Face's own cases, which are read in place, beside the checkout.
build wgk_cli
add_lavapipe
[[ -d ../shared/upstream ]] || { echo 'Skipped: the checkout has no ../shared/upstream.' && exit; }
for operator in Softmax LayerNormalization ReduceSumSquare ArgMin TopK; do
  "$build_dir/wgk" test "$operator" --cases "../shared/upstream/ai.onnx.$operator/test.json" \
    --sample --jobs 2
done
