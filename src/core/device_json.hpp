#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "wgk/device_info.hpp"
#include "wgk/value.hpp"

// A device description as JSON, which docs/commands.md documents.
namespace wgk {

/// The features that a manifest may require, and so that a description may list.
std::vector<std::string> feature_names();

/// With WebGPU's names for its members.
Value::Record matrix_config_value(const SubgroupMatrixConfig& config);
Value device_value(const DeviceInfo& device);

/// What it leaves out is as in `DeviceInfo::baseline`.
DeviceInfo parse_device(Json json);

/// A file with one description, or a list whose first is taken.
DeviceInfo read_device(const std::filesystem::path& path);

}  // namespace wgk
