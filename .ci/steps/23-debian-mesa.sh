# A sample of every family on the distribution's own lavapipe, whose compiler is years older.
build wgk_cli
mesa=$root/.deps/debian-mesa
if [[ ! -f $mesa/driver.json ]]; then
  mkdir -p "$mesa"/{lists,archives}/partial
  own=(-o "Dir::State::Lists=$mesa/lists" -o "Dir::Cache=$mesa" -o Debug::NoLocking=1 -qq)
  apt-get "${own[@]}" update
  apt-get "${own[@]}" install --download-only --reinstall --no-install-recommends mesa-vulkan-drivers
  for package in "$mesa"/archives/*.deb; do dpkg --extract "$package" "$mesa/files"; done
  sed "s|\"/usr/|\"$mesa/files/usr/|" "$mesa"/files/usr/share/vulkan/icd.d/lvp_icd*.json >"$mesa/driver.json"
fi
export VK_DRIVER_FILES=$mesa/driver.json LD_LIBRARY_PATH=$mesa/files/usr/lib/x86_64-linux-gnu
"$build_dir/wgk" devices | grep Mesa
"$build_dir/wgk" test Softmax LayerNormalization ReduceProd ReduceL2 ArgMin TopK --sample --jobs 2
"$build_dir/wgk" test kernels/{attention,decoding,elementwise,indexing,linear,matmul,movement} \
  --sample --by-family --jobs 2
