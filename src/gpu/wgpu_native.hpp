#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/handles.hpp"
#include "wgk/device_info.hpp"
#include "wgk/error.hpp"

// All that is particular to wgpu-native. The rest of the layer uses standard webgpu.h alone.
namespace wgk::gpu::native {

/// The adapters of Vulkan, Metal and Direct3D 12.
std::vector<Owned<WGPUAdapter>> enumerate_adapters();
Owned<WGPUDevice> request_device(WGPUAdapter adapter, std::span<const WGPUFeatureName> features,
                                 const WGPULimits& limits);

WGPUFeatureName subgroups_feature();
/// Fills in the WGSL features and, by vendor, the subgroup sizes: wgpu-native reports neither.
void add_unreported_facts(DeviceInfo& info);
/// Standard WGSL as wgpu-native accepts it, with every line where it was.
std::string adapt_wgsl(std::string_view wgsl);

std::optional<Error> pop_error_scope(WGPUDevice device);

/// Why a submit that uses `buffer` would end the process: it is destroyed, invalid or mapped (it
/// is then unmapped), it is another device's, or the device is lost.
std::optional<Error> find_fault(WGPUDevice device, WGPUBuffer buffer);

using SubmissionIndex = std::uint64_t;
/// Ends the process unless the commands were encoded without error and `find_fault` finds none.
SubmissionIndex submit(WGPUQueue queue, std::span<const WGPUCommandBuffer> commands);
void wait_for(WGPUDevice device, SubmissionIndex submission);
/// Waits for every submission, and runs the callbacks that are due.
void wait_idle(WGPUDevice device);

double seconds_per_timestamp_tick(WGPUQueue queue);

}  // namespace wgk::gpu::native
