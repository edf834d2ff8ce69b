#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>

#include "package/package.hpp"
#include "plan/planner.hpp"
#include "wgk/error.hpp"

namespace wgk::plan::test {

/// The operator "Demo", which copies `x` to `y`, with `patch` merged into its manifest (RFC 7386).
/// A variant's or pass's `shader`, `bindings` and `dispatch` may be left out. Every pass renders
/// `shader`, except those that name "refuse.wgsl.jinja", which raises "no `attrs.axis`".
Planner demo(std::string_view patch, std::string shader = "main",
             DeviceInfo device = DeviceInfo::baseline());

inline Request request_for(Shape shape, DType dtype = DType::float32) {
  return {.inputs = {{"x", {dtype, std::move(shape)}}}};
}

inline DeviceInfo device_with(std::set<std::string, std::less<>> features) {
  DeviceInfo device = DeviceInfo::baseline();
  device.features = std::move(features);
  return device;
}

inline std::string wgsl_of(const Planner& planner, const Request& request = request_for({2, 3})) {
  return planner.plan(request).passes.at(0).wgsl;
}

/// Checks that planning fails with `code`, and with a message that begins with the operator's name
/// and holds each of `parts`.
void check_refused(const Planner& planner, const Request& request, ErrorCode code,
                   std::initializer_list<std::string_view> parts);

}  // namespace wgk::plan::test
