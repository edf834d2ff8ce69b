# The program starts on lavapipe whatever XDG_RUNTIME_DIR says, several at once too.
build wgk_cli
use_scratch_folder
export VK_DRIVER_FILES=$deps/share/vulkan/icd.d/lvp_icd.x86_64.json
for setting in --unset=XDG_RUNTIME_DIR XDG_RUNTIME_DIR={,"$scratch/missing",/proc,/dev/null}; do
  for _ in 1 2 3 4; do
    env "$setting" TMPDIR="$scratch/missing" "$build_dir/wgk" run Softmax x='[1,2,3]' &
  done | grep --count 0.6652 | grep --line-regexp 4
done
