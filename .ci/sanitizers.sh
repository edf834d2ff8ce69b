# Sourced by the steps that build with sanitizers.

# Usage: build_sanitized address|thread TARGET...
# Builds in build/address or build/thread, which it names in $sanitized. The address build also
# has UndefinedBehaviorSanitizer, and the coverage counters that guide the fuzzers. Optimising
# instrumented code would take far longer than it saves.
build_sanitized() {
  local sanitizers=thread fuzzers=OFF
  [[ $1 == thread ]] || sanitizers=address,undefined,fuzzer-no-link fuzzers=ON
  sanitized=$root/build/$1
  export LSAN_OPTIONS="print_suppressions=0 suppressions='$root/tests/gpu/leak-suppressions.txt'"
  provision_build_tools
  configure "$sanitized" -DBUILD_SHARED_LIBS=OFF -DWGK_INSTALL=OFF -DWGK_BUILD_FUZZERS="$fuzzers" \
    -DCMAKE_CXX_FLAGS="-fsanitize=$sanitizers -fno-sanitize-recover=all" \
    -DCMAKE_CXX_FLAGS_RELEASE="-O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS"
  "$deps/bin/ninja" -C "$sanitized" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${@:2}"
}
