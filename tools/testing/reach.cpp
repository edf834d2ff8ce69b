#include "testing/reach.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "plan/planner.hpp"
#include "plan/selection.hpp"

namespace wgk::testing {
namespace {

struct OtherDevice {
  std::string description;
  DeviceInfo info;
};

/// A manifest may ask for a subgroup range or a limit in `when`, where only trying can tell.
std::vector<OtherDevice> other_devices(DeviceInfo device) {
  device.features.insert({"subgroups", "shader-f16"});
  device.wgsl_features.insert("subgroup_id");
  const std::map<std::string, std::uint64_t> roomy{{"maxBufferSize", 1ULL << 32U},
                                                   {"maxStorageBufferBindingSize", 1ULL << 31U},
                                                   {"maxComputeWorkgroupStorageSize", 65536},
                                                   {"maxComputeInvocationsPerWorkgroup", 1024},
                                                   {"maxComputeWorkgroupSizeX", 1024},
                                                   {"maxComputeWorkgroupsPerDimension", 65535}};
  for (const auto& [name, value] : roomy) {
    device.limits[name] = std::max(device.limits[name], value);
  }
  std::vector<OtherDevice> devices;
  const std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges{
      {32, 32}, {8, 8}, {4, 4}, {16, 16}, {64, 64}, {128, 128}, {8, 32}, {4, 128}};
  for (const auto& [least, most] : ranges) {
    device.subgroup_min_size = least;
    device.subgroup_max_size = most;
    devices.push_back({fmt::format("large limits and subgroups of {} to {}", least, most), device});
  }
  devices.insert(devices.begin() + 1,
                 {"default limits and no optional feature", DeviceInfo::baseline()});
  return devices;
}

std::vector<std::string> accepting_or_none(const plan::Planner& planner, const Case& test) {
  try {
    return planner.accepting_variants(request_for(planner, test));
  } catch (const Error&) {
    return {};
  }
}

/// Moves to the report those of `unexplained` that the test would have run, had it not been
/// skipped.
void blame_skip(const plan::Planner& planner, const Case& test, std::set<std::string>& unexplained,
                Report& report) {
  if (test.refusal || test.skip_gpu != SkipGpu::no) {
    return;
  }
  for (const std::string& id : accepting_or_none(planner, test)) {
    if (unexplained.erase(id) != 0) {
      report.unavailable.push_back(
          {"", id, fmt::format("the cases that reach it were skipped, such as {}", test.name)});
    }
  }
}

}  // namespace

void report_unreached(const package::PackagePtr& package, const DeviceInfo& device,
                      const std::vector<Case>& cases, const std::set<std::string>& reached,
                      Report& report) {
  std::set<std::string> unexplained;
  for (const package::Variant& variant : package->manifest().variants) {
    if (reached.contains(variant.id)) {
      continue;
    }
    if (const std::string unmet = plan::unmet_requirement(variant.requirements, device);
        !unmet.empty()) {
      report.unavailable.push_back({"", variant.id, unmet});
    } else {
      unexplained.insert(variant.id);
    }
  }
  const plan::Planner here(package, device);
  for (std::size_t i = 0; i < cases.size() && !unexplained.empty(); ++i) {
    blame_skip(here, cases[i], unexplained, report);
  }
  if (std::ranges::any_of(cases, [](const Case& test) { return test.unreadable.has_value(); })) {
    for (const std::string& id : std::exchange(unexplained, {})) {
      report.unavailable.push_back(
          {"", id, "no case that wgk can read reaches it here, and the others were skipped"});
    }
  }
  for (const OtherDevice& other : other_devices(device)) {
    if (unexplained.empty()) {
      return;
    }
    const plan::Planner planner(package, other.info);
    for (std::size_t i = 0; i < cases.size() && !unexplained.empty(); ++i) {
      for (const std::string& id : accepting_or_none(planner, cases[i])) {
        if (cases[i].skip_gpu == SkipGpu::no && unexplained.contains(id) &&
            std::ranges::count(accepting_or_none(here, cases[i]), id) == 0) {
          unexplained.erase(id);
          report.unavailable.push_back(
              {"", id, "its cases reach it only on other devices, as with " + other.description});
        }
      }
    }
  }
  for (const std::string& id : unexplained) {
    report.failures.push_back({"", id, "no case reaches this variant"});
  }
}

}  // namespace wgk::testing
