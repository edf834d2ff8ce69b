# The threading tests under ThreadSanitizer.
source .ci/sanitizers.sh
add_lavapipe

build_sanitized thread threads_only
# A suppression must match one library alone, so no second lavapipe may load.
export VK_DRIVER_FILES=${VK_ADD_DRIVER_FILES##*:}
TSAN_OPTIONS="halt_on_error=1 suppressions='$root/tests/gpu/thread-suppressions.txt'" \
  "$sanitized/threads_only"
