#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "testing/compare.hpp"
#include "testing/layout.hpp"

namespace wgk::testing {

/// One call of a reference operator.
struct Operands {
  const HostTensors& inputs;
  const Values& parameters;

  [[nodiscard]] const HostTensor& input(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name, double fallback) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view name) const;
  /// The attribute `axis`, counted from the front of x.
  [[nodiscard]] std::size_t axis(std::int64_t fallback) const;
};

/// Room for an answer, unset so that the threads that fill it also map its pages.
std::shared_ptr<float[]> unset_floats(const Shape& shape);
/// An answer yet to be filled in, with its type's default tolerance.
Expected approximate_output(DType dtype, const Shape& shape);
Expected exact_output(DType dtype, const Shape& shape);

enum class Reducer { sum, mean, prod, max, min, l1, l2, sum_square, log_sum, log_sum_exp };

Expectation reduce(const Operands& operands, Reducer reducer);
/// Exact, truncated towards zero, and then saturated.
void reduce_integers(const HostTensor& x, const Reduction& layout, Reducer reducer, HostTensor& y);
Expectation softmax(const Operands& operands, bool logarithm);
Expectation normalize(const Operands& operands, bool centred);
Expectation standardise(const Operands& operands);
Expectation arg_extreme(const Operands& operands, bool largest);
Expectation top_k(const Operands& operands);

}  // namespace wgk::testing
