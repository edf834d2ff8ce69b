# ./wgk gives lavapipe a folder for its files when XDG_RUNTIME_DIR names none, or a missing one.
build wgk_cli
use_scratch_folder
lavapipe=$deps/share/vulkan/icd.d/lvp_icd.x86_64.json
for setting in --unset=XDG_RUNTIME_DIR "XDG_RUNTIME_DIR=$scratch/missing"; do
  # Lavapipe unlinks its files at once, so only the folder's time shows that it was used.
  touch --date=@0 "$scratch"
  env "$setting" TMPDIR="$scratch" VK_DRIVER_FILES="$lavapipe" ./wgk run Softmax x='[1,2,3]' | grep 0.6652
  (($(stat --format=%Y "$scratch") > 0))
done
