#pragma once

#include <filesystem>

#include "wgk/device_info.hpp"
#include "wgk/value.hpp"

// A device description as JSON, which docs/commands.md documents.
namespace wgk {

Value device_value(const DeviceInfo& device);

/// A file with one description, or a list whose first is taken. What it leaves out is as in
/// `DeviceInfo::baseline`.
DeviceInfo read_device(const std::filesystem::path& path);

}  // namespace wgk
