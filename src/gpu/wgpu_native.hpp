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

/// For Vulkan, Metal and Direct3D 12. It may be null.
Owned<WGPUInstance> create_instance();
std::vector<Owned<WGPUAdapter>> enumerate_adapters(WGPUInstance instance);
Owned<WGPUDevice> request_device(WGPUAdapter adapter, std::span<const WGPUFeatureName> features,
                                 const WGPULimits& limits);

WGPUFeatureName subgroups_feature();
/// Fills in the WGSL features and, by vendor, the subgroup sizes: wgpu-native reports neither.
/// Lowers the limits that it overstates.
void add_unreported_facts(DeviceInfo& info);
/// Lets a child of this process exit, though it lacks the threads of this adapter or open device.
void protect_forked_children(const DeviceInfo& info, bool is_device);
/// Standard WGSL as wgpu-native runs it rightly on `device`, with every line where it was. Throws
/// for a shader that cannot be made so.
std::string adapt_wgsl(std::string_view name, std::string_view wgsl, const DeviceInfo& device);

std::optional<Error> pop_error_scope(WGPUDevice device);

/// Why a submit that uses `buffer` would end the process: it is destroyed, invalid or mapped (it
/// is then unmapped), it is another device's, or the device is lost.
std::optional<Error> find_fault(WGPUDevice device, WGPUBuffer buffer);

/// Runs the callbacks that are due, without waiting. If the driver has lost the device, then with
/// `instance` it becomes known to `find_fault`, and with null the process ends.
void poll(WGPUInstance instance, WGPUDevice device);
/// The last release of a device that the driver has lost would end the process.
void never_release(WGPUDevice device);

double seconds_per_timestamp_tick(WGPUQueue queue);

}  // namespace wgk::gpu::native
