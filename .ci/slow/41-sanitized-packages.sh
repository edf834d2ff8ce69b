# The tests that read and plan many packages, which is forty times slower under the sanitizers.
# Those that go through all the built-in operators are left to ./check.
source .ci/sanitizers.sh
add_lavapipe

build_sanitized address {cli,package,plan}_tests
printf '%s\0' "$sanitized"/{cli,package,plan}_tests | xargs -0 -P "$(nproc)" -I PROGRAM \
  env PROGRAM --test-suite-exclude=catalog \
  --source-file-exclude='*builtin_test.cpp,*geometry_test.cpp,*packed_test.cpp'
