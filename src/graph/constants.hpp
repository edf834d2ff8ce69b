#pragma once

#include "graph/graph.hpp"

// Weights that are other weights, rearranged. Each reads its sources only when it is read itself.
namespace wgk::graph {

inline std::uint64_t byte_count(const TensorType& type) {
  return static_cast<std::uint64_t>(element_count(type.shape)) * host_bytes(type.dtype);
}

/// Wherever the constant lies. Any thread may call it.
void read_bytes(const Constant& constant, std::uint64_t offset, std::span<std::byte> piece);

/// Fills a span with whole rows, from this one on.
using RowReader = std::function<void(std::uint64_t first, std::span<std::byte> rows)>;
/// A row is all that shares an index of the first axis.
ConstantPtr by_rows(TensorType type, RowReader read);

/// The bytes from `offset` on, as another type. Zeros follow the source's last.
ConstantPtr reinterpreted(const ConstantPtr& source, std::uint64_t offset, TensorType type);
/// Of one type, and the same but for the length of the first axis.
ConstantPtr stacked(std::vector<ConstantPtr> parts);
/// A row of each in turn. They have one type and shape.
ConstantPtr interleaved(std::vector<ConstantPtr> parts);
ConstantPtr transposed(const ConstantPtr& matrix);
/// 4-bit integers, two a byte, as the 8-bit `type`.
ConstantPtr from_nibbles(const ConstantPtr& bytes, TensorType type);

}  // namespace wgk::graph
