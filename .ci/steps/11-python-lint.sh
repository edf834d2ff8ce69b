# ruff on all Python, mypy on its source, and clang-tidy on the extension, which only pip builds.
use_python_tools
ruff check
ruff format --check
mypy

use_lint_tools
nanobind=$(python -m nanobind --include_dir)
python_headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
clang-tidy --quiet bindings/python/*.cpp tests/install/*.cpp -- -std=c++20 -Wall -Wextra -Iinclude -Isrc \
  --gcc-toolchain="$deps" -isystem "$deps/include" -isystem "$nanobind" -isystem "$python_headers"
