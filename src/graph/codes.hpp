#pragma once

#include <optional>

#include "graph/window.hpp"

// Quantised tensors. Large weights stay packed on the GPU, and sums of products are exact.
namespace wgk::graph {

/// Stands for (x - zero) * scale. The last two broadcast to the shape of x, and no `zero` means 0.
struct Codes {
  Ref x;
  Ref scale;
  Ref zero;
};

/// DynamicQuantizeLinear.
Codes dynamic_codes(const Term& x);
/// round(steps) + zero, saturated to the zero's type, or to so many of its `bits`.
Term rounded_codes(const Term& steps, const Ref& zero, int bits = 0);

/// As float32. A large weight is unpacked anew at each run.
Term dequantised(Builder& builder, const Codes& codes);
/// What `ref` was dequantised from, in its shape, if that is bytes.
std::optional<Codes> codes_under(const Ref& ref);
/// Gather along the first axis, if `table` is a large weight of bytes or dequantised from one.
Ref rows_of_codes(Builder& builder, const Ref& table, const Ref& indices);

/// MatMulInteger, of matrices or batches of them. It reads no scales. The zero points must not vary
/// along the sum.
Term integer_product(Builder& builder, const Codes& a, const Codes& b);
/// The same times both scales, as float32.
Term scaled_product(Builder& builder, const Codes& a, const Codes& b);
/// ConvInteger, as [batch, places..., channels]. x has one zero point.
Term integer_convolution(Builder& builder, const Codes& x, const Codes& w, const Window& window,
                         std::int64_t groups);
/// What `convolved` gives, if x and w are dequantised bytes whose scales can wait for the sums.
Ref convolve_codes(const Term& x, const Ref& w, const Window& window, std::int64_t groups);

}  // namespace wgk::graph
