#pragma once

#include "graph/codes.hpp"
#include "graph/window.hpp"

// Products and convolutions of 8-bit codes, whose sums are exact.
namespace wgk::graph {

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
