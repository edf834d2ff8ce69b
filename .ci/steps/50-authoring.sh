# docs/authoring.md as a reader follows it. In an empty folder, each code block that names a file is
# saved and each `sh` block is run, in the page's order.
use_scratch_folder
build wgk_cli
add_lavapipe
PATH=$build_dir:$PATH
cd "$scratch" || exit
awk '
  /^```$/ { if (file) print "END_OF_FILE"; inside = 0; next }
  /^```/  { file = $2; inside = file || $1 == "```sh"; if (file) print "cat >" file " <<\\END_OF_FILE"; next }
  inside
' "$root/docs/authoring.md" >page.sh
bash -eux page.sh
diff --recursive leaky_relu "$root/examples/leaky_relu"
