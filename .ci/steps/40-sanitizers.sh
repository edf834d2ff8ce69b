# Unit tests under AddressSanitizer and UndefinedBehaviorSanitizer. `.ci/run --slow` has the rest.
source .ci/sanitizers.sh
add_lavapipe

build_sanitized address {bench,core,gpu,hub,io,jinja,model,testing}_tests
"$deps/bin/ctest" --test-dir "$sanitized" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error --tests-regex '^unit\.' --exclude-regex '^unit\.(cli|package|plan)$'
