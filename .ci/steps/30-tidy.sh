# clang-tidy, and with it the compiler's warnings, on all the C++ that ./check builds.
use_lint_tools
build all
grep --only-matching --perl-regexp '"file": "\K.+(?<!pch.hxx|embedded_kernels)\.c(pp|xx)' \
  "$build_dir/compile_commands.json" |
  xargs --delimiter '\n' -n 1 -P "$(nproc)" clang-tidy -p "$build_dir" --quiet
