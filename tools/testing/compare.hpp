#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "testing/data.hpp"

namespace wgk::testing {

/// An element passes if |got - wanted| <= absolute + relative * |wanted|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// What one output should hold.
struct Expected {
  plan::TensorType type;
  /// The elements, where they must match bit for bit.
  std::optional<HostTensor> exact;
  /// Otherwise the answer, rounded to float32 but not to a 16-bit type. NaN must meet NaN.
  std::shared_ptr<float[]> approximate;
  Tolerance tolerance;
  /// A further absolute allowance for each element, where terms cancel. May be null.
  /// An infinite one lets any value pass.
  std::shared_ptr<float[]> allowance;
};

struct Expectation {
  std::map<std::string, Expected, std::less<>> outputs;
  /// TopK with `sorted` 0: `values` and `indices` may be permuted together along this axis.
  std::optional<std::size_t> unordered_axis;
};

/// The default for a result of this type that does not cancel.
Tolerance default_tolerance(DType dtype);
/// The further absolute allowance for a result that cancels towards zero.
double cancellation_allowance(DType dtype);

/// Another run's result as the answer: exact, or for floats with the default tolerance.
Expected expect_about(const HostTensor& tensor);
/// Among the finite floats of an answer. A sum that cancels has the error of its neighbours.
double magnitude_at(const Expected& expected, double quantile);

/// Describes the first wrong element among `got`, or returns nothing if all are right.
/// `got` holds logical types. Expected outputs that it lacks are passed over.
std::optional<std::string> first_mismatch(const Expectation& expectation, const HostTensors& got);

}  // namespace wgk::testing
