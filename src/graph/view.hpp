#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "wgk/types.hpp"

namespace wgk::graph {

using Ints = std::vector<std::int64_t>;

/// Where each element of a shape lies among the elements of a row-major tensor. Reshapes,
/// transposes, slices and broadcasts change only this. An axis of length 1 has a stride of 0.
struct View {
  Shape shape;
  Ints strides;
  std::int64_t offset = 0;

  static View dense(Shape shape);

  bool operator==(const View&) const = default;
  [[nodiscard]] std::int64_t count() const { return element_count(shape); }
  /// Whether its elements follow each other, from `offset` on.
  [[nodiscard]] bool is_dense() const;
  [[nodiscard]] bool steps_backwards() const;
  /// Not counting those that a broadcast repeats.
  [[nodiscard]] std::int64_t distinct_count() const;
  /// The first element that it reaches, and the one after its last.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> span() const;

  /// `order` is a permutation.
  [[nodiscard]] View permuted(const Ints& order) const;
  /// Throws unless the shape broadcasts to `to`.
  [[nodiscard]] View broadcast(const Shape& to) const;
  [[nodiscard]] View sliced(std::size_t axis, std::int64_t first, std::int64_t length,
                            std::int64_t step = 1) const;
  /// This view of the elements that `inner` picks, as a view of the tensor under `inner`. Nothing
  /// if no strides say it.
  [[nodiscard]] std::optional<View> over(const View& inner) const;
};

/// Drops axes of length 1, and joins neighbours that every view crosses evenly. All have one shape,
/// and keep at least one axis.
void collapse(std::span<View> views);

/// 0, 1, 2 and so on.
Ints counting(std::size_t count);
/// Where each axis is after a transpose by `order`.
Ints inverse(const Ints& order);

/// By NumPy's rules. Throws if they do not broadcast.
Shape broadcast_shapes(const Shape& first, const Shape& second);

}  // namespace wgk::graph
