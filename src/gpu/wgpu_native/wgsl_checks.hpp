#pragma once

#include "gpu/wgpu_native/wgsl_outline.hpp"

namespace wgk::gpu {

/// Throws for WGSL that would end the process in wgpu-native 27 or compute something else there,
/// and that no small change to its text can mend. `max_nesting` is the driver's, for branches.
void check_wgsl(const WgslOutline& wgsl, std::size_t max_nesting);
/// Throws for an array that holds bool in workgroup memory, which reads wrongly on NVIDIA's Vulkan.
void check_workgroup_bools(const WgslOutline& wgsl);

}  // namespace wgk::gpu
