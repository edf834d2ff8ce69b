# Models that PyTorch exports, against ONNX Runtime or PyTorch, and the examples that run real models.
use_scratch_folder
rm -f build/dist/wgk-*.whl
scripts/release wheel
python3 -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
pip install --quiet --constraint bindings/python/requirements-ci.txt \
  --requirement tests/exported/requirements.txt build/dist/wgk-*.whl \
  onnx onnxruntime pillow pytest soundfile soxr tokenizers

add_lavapipe
lend_vulkan_loader
cd "$scratch" || exit
pytest --quiet "$root/tests/exported" -p no:cacheprovider
