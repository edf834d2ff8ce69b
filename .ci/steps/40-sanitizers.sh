# The unit tests under AddressSanitizer and UndefinedBehaviorSanitizer.
source .ci/sanitizers.sh
add_lavapipe

build_sanitized address unit_tests
export LSAN_OPTIONS="print_suppressions=0 suppressions='$root/tests/gpu/leak-suppressions.txt'"
"$deps/bin/ctest" --test-dir "$sanitized" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error --tests-regex '^unit\.' --exclude-regex '^unit\.plan$'
# Planning is forty times slower here. The thousands of built-in plans are left to ./check.
"$sanitized/plan_tests" --source-file-exclude='*builtin_test.cpp'
