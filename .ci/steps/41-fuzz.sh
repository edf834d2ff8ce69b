# A short seeded run of each fuzzer. WGK_FUZZ_RUNS=10000000 makes it a long one.
# shellcheck source=.ci/sanitizers.sh
source .ci/sanitizers.sh
use_scratch_folder
build_sanitized address fuzzers
names=(tests/fuzz/seeds/*)
names=("${names[@]##*/}")
mkdir "${names[@]/#/$scratch/}"
# New inputs go to the first folder, and one that fails to build/address.
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -I NAME \
  env "$sanitized/fuzz_NAME" "$scratch/NAME" tests/fuzz/seeds/NAME -seed=1 -verbosity=0 \
  -runs="${WGK_FUZZ_RUNS:-20000}" -max_len=4096 -timeout=30 -print_final_stats=1 \
  -artifact_prefix="$sanitized/NAME-"
