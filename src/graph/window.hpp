#pragma once

#include "graph/rules.hpp"

namespace wgk::graph {

/// The most for a pad, a stride and the like. Positions then fit a kernel's 32 bits.
inline constexpr std::int64_t max_window_length = 1 << 28;

/// How a kernel moves over the spatial axes of [batch, channels, spatial...]. Each list has an
/// entry for each of those axes.
struct Window {
  Shape lengths;  ///< Of the input.
  Shape taps;     ///< Of the kernel.
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;
  Shape places;  ///< Of the output. With ceil_mode, the last may reach past the padding.

  [[nodiscard]] std::size_t rank() const { return lengths.size(); }
  /// From the first tap to the last.
  [[nodiscard]] std::int64_t reach(std::size_t axis) const {
    return (taps[axis] - 1) * dilations[axis] + 1;
  }
};

/// The axes after the first two. Throws if there are none.
Shape spatial_axes(const Shape& shape);

/// Reads kernel_shape, which must agree with `taps` unless that is empty, strides, dilations and
/// pads. It leaves `places` empty.
Window stated_window(NodeView& node, Shape lengths, const Shape& taps = {});
/// auto_pad, which is NOTSET, VALID, SAME_UPPER or SAME_LOWER.
std::string padding_mode(NodeView& node);
/// A stated window, with auto_pad, ceil_mode and the places.
Window window_of(NodeView& node, Shape lengths, const Shape& taps = {});

/// What each tap meets at each place: a view, as [batch, channels, places..., taps...], of x with
/// its padding.
Term unfolded(const Term& x, const Window& window, const Term::Operand& padding);

}  // namespace wgk::graph
