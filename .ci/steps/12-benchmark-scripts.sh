# The types of the benchmark scripts, and the tests of their checks. Timing needs a GPU.
use_python_tools
cd benchmarks || exit
mypy
python -m pytest --quiet
