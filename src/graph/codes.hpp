#pragma once

#include <optional>

#include "graph/term.hpp"

// Quantised tensors. Large weights stay packed on the GPU.
namespace wgk::graph {

/// Stands for (x - zero) * scale. The last two broadcast to the shape of x, and no `zero` means 0.
struct Codes {
  Ref x;
  Ref scale;
  Ref zero;
};

bool is_byte(DType dtype);
/// Whether it is a view of a large weight of bytes or nibbles, as the file holds it.
bool is_packable(const Ref& x);
/// A stretch of the weight under x, whose `bytes` these are, four to a word.
Ref words_under(Builder& builder, const Ref& x, const ConstantPtr& bytes, std::int64_t first = 0,
                std::optional<std::int64_t> end = {});
/// Without what a broadcast repeats.
Term narrowed(Builder& builder, const Ref& x);
/// With the shape of x.
Term zeros_of(Builder& builder, const Codes& codes);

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

}  // namespace wgk::graph
