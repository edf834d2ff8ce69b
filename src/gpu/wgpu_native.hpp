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
void add_unreported_facts(DeviceInfo& info);
/// The shader compiler takes stack for each link of `a + b + …` or of `else if`.
inline constexpr std::size_t max_chain_links = 4096;
/// The most operators in one expression, or branches in one `if`.
std::size_t longest_chain(std::string_view wgsl);
/// Standard WGSL as wgpu-native accepts it, with every line where it was.
std::string adapt_wgsl(std::string_view wgsl);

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
