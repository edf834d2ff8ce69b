#include "testing/second_opinion.hpp"

#include <algorithm>

#include "api/internal.hpp"

namespace wgk::testing {

Expectation second_opinion(const Device& device, const Kernel& kernel, plan::Request request,
                           const HostTensors& inputs) {
  request.tunables.clear();
  Call call{.attributes = request.attributes, .arguments = request.arguments};
  for (const plan::Port& port : api::planner_of(kernel).ports(request)) {
    if (port.is_input) {
      call.inputs[port.name] = device.upload(inputs.at(port.name), plan::storage_of(port));
    } else {
      call.outputs[port.name] =
          device.allocate(port.type.dtype, port.type.shape, plan::storage_of(port));
    }
  }
  Expectation expectation;
  for (const auto& [name, tensor] : kernel(call)) {
    Expected& expected = expectation.outputs[name] = expect_about(tensor.to_host());
    if (expected.approximate) {
      expected.tolerance.absolute =
          cancellation_allowance(tensor.dtype()) * std::max(1.0, magnitude_at(expected, 0.5));
    }
  }
  return expectation;
}

}  // namespace wgk::testing
