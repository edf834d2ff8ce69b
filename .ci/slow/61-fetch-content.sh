# FetchContent from a git URL, with the system's compiler. With each file compiled by itself and no
# precompiled header, this also finds missing includes.
use_scratch_folder
provision_build_tools
commit_snapshot "$scratch/wgk"
cp -r tests/install "$scratch/user"
# CMake looks beside itself for libraries, and a user's would find none there.
"$deps/bin/cmake" -S "$scratch/user" -B "$scratch/build" -DWGK_URL="file://$scratch/wgk" \
  -DWGK_PRECOMPILE_HEADERS=OFF -DWGK_JOIN_SOURCES=OFF -DCMAKE_IGNORE_PREFIX_PATH="$deps"
"$deps/bin/cmake" --build "$scratch/build" --parallel "$(nproc)"
add_lavapipe
lend_vulkan_loader
"$scratch/build/user"
"$scratch/build/hub_user"
if ldd "$scratch/build/user" | grep curl; then exit 1; fi
