# The wheel, installed into a bare virtual environment outside the checkout, and the Python tests.
use_scratch_folder
rm -f build/dist/wgk-*.whl
scripts/release wheel
python3 -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
pip install --quiet build/dist/wgk-*.whl

add_lavapipe
lend_vulkan_loader
cd "$scratch" || exit
wgk run Softmax x='[1,2,3]' | grep 0.6652
python "$root/examples/top_tokens.py"

pip install --quiet --constraint "$root/bindings/python/requirements-ci.txt" \
  "$(echo "$root"/build/dist/wgk-*.whl)[chat]" huggingface_hub onnx onnxruntime pytest

# A real language model, from the Hub.
python -m wgk.chat HuggingFaceTB/SmolLM2-135M-Instruct 'What is the capital of France?' | grep Paris
build example_stream_tokens
"$build_dir/examples/stream_tokens" | diff -u "$root/examples/expected/stream_tokens.txt" -

pytest --quiet "$root/bindings/python/tests" -p no:cacheprovider
