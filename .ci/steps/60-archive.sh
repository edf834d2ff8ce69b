# The CPack archive, unpacked elsewhere and used from a project built with the system's compiler.
use_scratch_folder
rm -f build/dist/wgk-*.tar.gz
scripts/release archive
moved="$scratch/moved here"
mkdir "$moved"
tar -xzf build/dist/wgk-*.tar.gz -C "$moved" --strip-components=1

echo 'Nothing installed may lead back to the checkout.'
if grep -rF "$root" "$moved"/lib*/cmake || ldd "$moved/bin/wgk" | grep -F -e "$root" -e 'not found'; then
  exit 1
fi

add_lavapipe
lend_vulkan_loader
"$moved/bin/wgk" run Softmax x='[1,2,3]' | grep 0.6652
"$moved/bin/wgk" run Xenova/all-MiniLM-L6-v2:onnx/model_quantized.onnx input_ids='[[101,102]]' \
  attention_mask='[[1,1]]' token_type_ids='[[0,0]]' | grep -F 'float32 [1, 2, 384]'
cp -r tests/install "$scratch/user"
"$deps/bin/cmake" -S "$scratch/user" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$moved"
"$deps/bin/cmake" --build "$scratch/build"
"$scratch/build/user"
"$scratch/build/hub_user"
if ldd "$scratch/build/user" | grep curl; then exit 1; fi
