# pip install of a git URL into a bare virtual environment, with the system's compiler and no conda.
use_scratch_folder
provision_build_tools
commit_snapshot "$scratch/wgk"
python3 -m venv "$scratch/venv"
PATH=$scratch/venv/bin:/usr/bin:/bin
cd "$scratch" || exit
# The wheel's step tests optimised code; this one saves the time.
pip install --quiet --config-settings cmake.build-type=None "git+file://$scratch/wgk"
rm -rf wgk

add_lavapipe
lend_vulkan_loader
wgk run Softmax x='[1,2,3]' | grep 0.6652
python "$root/examples/top_tokens.py"
