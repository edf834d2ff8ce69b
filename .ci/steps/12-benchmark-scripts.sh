# The types of the benchmark scripts, and their tests. Figures need a GPU.
use_python_tools
cd benchmarks || exit
mypy
python -m pytest --quiet
