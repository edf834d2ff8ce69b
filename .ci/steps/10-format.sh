# The layout of the C++, and the shell scripts.
use_lint_tools
project_files '*.cpp' '*.hpp' '*.[ch]' | xargs -0 clang-format --dry-run --Werror
git grep -lz --untracked '^#!/usr/bin/env bash' -- ':!*.md' | xargs -0 shellcheck
project_files '*.sh' | xargs -0 shellcheck --shell=bash --exclude=SC2154
