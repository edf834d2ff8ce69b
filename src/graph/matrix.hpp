#pragma once

#include "graph/builder.hpp"

namespace wgk::graph {

inline constexpr std::int64_t own_block = 32;

/// Weights, a row for each output.
struct Matrix {
  Ref w;  ///< Floats, or codes packed in bytes.
  Ref scales;
  Ref zeros;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t bits = 0;  ///< Of its codes. Floats are quantised to these, unless it is 0.
  std::int64_t block = own_block;
  bool are_zeros_packed = false;

  [[nodiscard]] std::int64_t blocks() const { return (depth - 1) / block + 1; }
  [[nodiscard]] Values settings() const {
    return {{"k", depth}, {"bits", bits == 0 ? 8 : bits}, {"block_size", block}};
  }
};

/// Multiplies rows of `a` by some of the `groups` equal parts of the matrix, and adds that to `y`,
/// which is float32 [slots, rows / groups]. `chosen` has a group for each slot, and neighbouring
/// slots share a row of `a`.
Ref add_grouped_products(Builder& builder, Ref y, const Ref& a, const Matrix& matrix,
                         std::int64_t groups, const Ref& chosen);

}  // namespace wgk::graph
