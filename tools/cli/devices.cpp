#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/device_json.hpp"

namespace wgk::cli {
namespace {

void print_device(const DeviceInfo& device) {
  fmt::print("{}{}\n", device_title(device), device.is_software ? ", in software" : "");
  std::vector<std::vector<std::string>> rows{
      {"vendor", device.vendor}, {"features", fmt::format("{}", fmt::join(device.features, ", "))}};
  if (device.subgroup_max_size != 0) {
    rows.push_back({"subgroup size", device.subgroup_min_size == device.subgroup_max_size
                                         ? fmt::to_string(device.subgroup_min_size)
                                         : fmt::format("{} to {}", device.subgroup_min_size,
                                                       device.subgroup_max_size)});
  }
  for (const auto& [name, value] : device.limits) {
    rows.push_back({name, fmt::to_string(value)});
  }
  print_table(rows, "  ");
}

}  // namespace

Status devices_command(const Options& options) {
  const bool narrowed = !options.adapter.empty() || options.default_limits ||
                        !options.limits.empty() || !options.without.empty();
  std::vector<DeviceInfo> devices = narrowed ? std::vector<DeviceInfo>{} : Device::adapters();
  if (devices.empty()) {
    // With no adapter at all, this fails with the message that says what to install.
    devices.push_back(describe_device(options));
  }
  if (options.json) {
    Value::List list;
    for (const DeviceInfo& device : devices) {
      list.push_back(device_value(device));
    }
    print_json(list);
  } else {
    for (const DeviceInfo& device : devices) {
      print_device(device);
    }
  }
  return Status::success;
}

}  // namespace wgk::cli
