// Writes the size of the subgroups that this device runs.
enable subgroups;
@group(0) @binding(0) var<storage, read_write> measured: u32;

@compute @workgroup_size(1)
fn main(@builtin(subgroup_size) size: u32) {
  measured = size;
}
