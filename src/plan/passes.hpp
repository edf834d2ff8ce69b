#pragma once

#include <vector>

#include "package/package.hpp"
#include "plan/frame.hpp"
#include "plan/plan.hpp"
#include "wgk/device_info.hpp"

namespace wgk::plan {

/// Lays out one variant for the request that `frame` describes: its scratch, and its passes with
/// their WGSL. A template's refusal comes out as `jinja::Raised`.
Plan lay_out(const package::Package& package, const package::Variant& variant,
             const DeviceInfo& device, const Request& request, std::vector<Port> ports,
             Frame& frame);

}  // namespace wgk::plan
