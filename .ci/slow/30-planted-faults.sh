# The cases must catch faults that are planted in the kernels.
build wgk_cli
add_lavapipe
python3 scripts/plant_faults.py "$build_dir/wgk" --sample
