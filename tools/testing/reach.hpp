#pragma once

#include <set>
#include <string>
#include <vector>

#include "testing/runner.hpp"

namespace wgk::testing {

/// Files each variant outside `reached` in `report`: as unavailable if the device does not meet its
/// `requires`, a skipped case may reach it, or a case reaches it on another kind of device; and
/// otherwise as a failure.
void report_unreached(const package::PackagePtr& package, const DeviceInfo& device,
                      const std::vector<Case>& cases, const std::set<std::string>& reached,
                      Report& report);

}  // namespace wgk::testing
