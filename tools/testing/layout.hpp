#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "wgk/types.hpp"

namespace wgk::testing {

std::size_t count_of(const Shape& shape);

/// `axis` counted from the front. Fails if it lies outside the shape.
std::size_t normalize_axis(std::int64_t axis, const Shape& shape);

/// A tensor seen as lines along one axis. Lines are numbered as if that axis were removed.
struct Lines {
  Lines(const Shape& shape, std::size_t axis);

  [[nodiscard]] std::size_t count() const { return outer * inner; }
  /// The flat index of an element of a line.
  [[nodiscard]] std::size_t at(std::size_t line, std::size_t position) const {
    return (((line / inner * length) + position) * inner) + (line % inner);
  }

  std::size_t outer = 1;
  std::size_t length = 1;
  std::size_t inner = 1;
};

/// Some of a tensor's axes, counted through in row-major order.
class Axes {
 public:
  /// Adds an axis inside those so far, joining the two where they lie next to each other.
  void append(std::size_t length, std::size_t stride);

  [[nodiscard]] std::size_t count() const { return count_; }
  /// The innermost axis.
  [[nodiscard]] std::size_t run_length() const { return axes_.empty() ? 1 : axes_.back().length; }
  [[nodiscard]] std::size_t run_stride() const { return axes_.empty() ? 1 : axes_.back().stride; }
  [[nodiscard]] std::size_t offset(std::size_t index) const;

 private:
  struct Axis {
    std::size_t length;
    std::size_t stride;
  };
  std::vector<Axis> axes_;
  std::size_t count_ = 1;
};

/// A tensor split into the axes that are reduced, the kept ones after the last of those (`inner`
/// contiguous elements), and the other kept ones.
struct Reduction {
  Reduction(const Shape& shape, const std::vector<bool>& is_reduced);
  /// Over the axes from `first` to `last`.
  static Reduction over(const Shape& shape, std::size_t first, std::size_t last);

  [[nodiscard]] std::size_t outputs() const { return outer.count() * inner; }

  Axes outer;
  Axes reduced;
  std::size_t inner = 1;
};

/// The shape of a reduction's result.
Shape reduced_shape(const Shape& shape, const std::vector<bool>& is_reduced, bool keep_dimensions);

/// Loops take elements in chunks of this many, so that they look at the type once a chunk.
inline constexpr std::size_t chunk_elements = 1024;

void load(const HostTensor& tensor, std::size_t first, std::span<double> values);

/// An integer that orders as its element does. The zeros tie, and a NaN is `nan_key`.
using Key = std::uint64_t;
inline constexpr Key nan_key = ~Key{0};
void load(const HostTensor& tensor, std::size_t first, std::span<Key> keys);

}  // namespace wgk::testing
