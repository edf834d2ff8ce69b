#pragma once

#include "plan/plan.hpp"
#include "testing/compare.hpp"
#include "wgk/device.hpp"

namespace wgk::testing {

/// Stands in for a reference: the outputs of an ordinary call, on the variant and tunables that the
/// package chooses for `device`. They start as zeros, so an element that is not written differs
/// from that of a guarded call.
Expectation second_opinion(const Device& device, const Kernel& kernel, plan::Request request,
                           const HostTensors& inputs);

}  // namespace wgk::testing
