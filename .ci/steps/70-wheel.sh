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
  huggingface_hub onnx pytest
pytest --quiet "$root/bindings/python/tests" -p no:cacheprovider
