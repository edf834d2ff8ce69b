# clang-tidy, and with it the compiler's warnings, on all the C++ that ./check builds.
use_lint_tools
build all
project_files '*.cpp' ':!bindings' ':!tests/install' |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy -p "$build_dir" --quiet
