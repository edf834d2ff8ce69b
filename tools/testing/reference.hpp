#pragma once

#include <limits>
#include <string_view>

#include "testing/compare.hpp"

namespace wgk::testing {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Whether there is a reference for an operator, by its full name: "ai.onnx.Softmax".
bool has_reference(std::string_view operator_id);
/// Whether the operator only compares and copies, so that it is exact even on subnormals.
bool only_compares(std::string_view operator_id);
/// Whether a result below float32's normal range may be given as zero.
bool flushes_results(std::string_view operator_id);

/// All outputs of the operator, computed in float64 or exact integers on every core, with their
/// default tolerances. `parameters` are the attributes and scalar arguments; missing ones take
/// ONNX's defaults.
Expectation reference(std::string_view operator_id, const HostTensors& inputs,
                      const Values& parameters);

}  // namespace wgk::testing
