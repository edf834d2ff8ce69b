#include "testing/second_opinion.hpp"

#include <algorithm>

#include "api/internal.hpp"
#include "core/elements.hpp"

namespace wgk::testing {
namespace {

/// The median magnitude, or 1 if that is less. A sum that cancels has the error of its neighbours.
double usual_magnitude(std::span<const float> values) {
  std::vector<float> magnitudes;
  for (const float value : values) {
    if (std::isfinite(value)) {
      magnitudes.push_back(std::abs(value));
    }
  }
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) / 2);
  std::ranges::nth_element(magnitudes, middle);
  return magnitudes.empty() ? 1 : std::max(1.0F, *middle);
}

}  // namespace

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
      const auto count = static_cast<std::size_t>(element_count(tensor.shape()));
      expected.tolerance.absolute = cancellation_allowance(tensor.dtype()) *
                                    usual_magnitude({expected.approximate.get(), count});
    }
  }
  return expectation;
}

}  // namespace wgk::testing
