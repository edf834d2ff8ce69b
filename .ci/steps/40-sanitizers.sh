# The unit tests under AddressSanitizer and UndefinedBehaviorSanitizer, and the threading tests
# under ThreadSanitizer.
source .ci/sanitizers.sh
add_lavapipe

build_sanitized address unit_tests
export LSAN_OPTIONS="print_suppressions=0 suppressions='$root/tests/gpu/leak-suppressions.txt'"
# Planning is twenty times slower here, and ./check has made the full count of requests.
export WGK_PLAN_REQUESTS=2
"$deps/bin/ctest" --test-dir "$sanitized" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error --tests-regex '^unit\.'

build_sanitized thread threads_only
TSAN_OPTIONS="halt_on_error=1 suppressions='$root/tests/gpu/thread-suppressions.txt'" \
  "$sanitized/threads_only"
