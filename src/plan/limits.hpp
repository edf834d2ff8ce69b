#pragma once

#include <cstdint>
#include <string_view>

#include "wgk/device_info.hpp"

// How much a device can bind and dispatch.
namespace wgk::plan {

/// Zero for a limit that the device does not report.
std::uint64_t limit_of(const DeviceInfo& device, std::string_view name);
enum class Holder { binding, buffer };

/// Throws `limit_exceeded` unless one storage binding, or one buffer, of the device can hold
/// `bytes`.
void check_fits(const DeviceInfo& device, std::string_view kind, std::string_view name,
                std::uint64_t bytes, Holder holder = Holder::binding);

/// A longer dispatch is folded into rows of this many workgroups.
inline constexpr std::int64_t dispatch_fold_width = 65535;

}  // namespace wgk::plan
