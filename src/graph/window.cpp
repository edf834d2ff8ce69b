#include "graph/window.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace wgk::graph {

Shape spatial_axes(const Shape& shape) {
  if (shape.size() < 3) {
    fail(ErrorCode::invalid_argument, "shape {} has no axis after its channels", to_string(shape));
  }
  return {shape.begin() + 2, shape.end()};
}

Window stated_window(NodeView& node, Shape lengths, const Shape& taps) {
  const std::size_t rank = lengths.size();
  const auto listed = [&](std::string_view name, const Ints& fallback, std::size_t count,
                          std::int64_t least) {
    Ints list = node.list(name).value_or(Ints());
    list = list.empty() ? fallback : list;
    if (list.size() != count || std::ranges::min(list) < least ||
        std::ranges::max(list) > max_window_length) {
      fail(ErrorCode::invalid_argument, "{} is {}, but must be {} numbers from {} to {}", name,
           to_string(list), count, least, max_window_length);
    }
    return list;
  };
  const Ints pads = listed("pads", Ints(2 * rank), 2 * rank, 0);
  const auto middle = pads.begin() + static_cast<std::ptrdiff_t>(rank);
  Window window{std::move(lengths),
                listed("kernel_shape", taps, rank, 1),
                listed("strides", Ints(rank, 1), rank, 1),
                listed("dilations", Ints(rank, 1), rank, 1),
                {pads.begin(), middle},
                {middle, pads.end()}};
  if (!taps.empty() && window.taps != taps) {
    fail(ErrorCode::invalid_argument, "kernel_shape is {}, but the weights have {}",
         to_string(window.taps), to_string(taps));
  }
  return window;
}

std::string padding_mode(NodeView& node) {
  const std::string mode =
      node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
  return mode.empty() ? "NOTSET" : mode;
}

Window window_of(NodeView& node, Shape lengths, const Shape& taps) {
  Window window = stated_window(node, std::move(lengths), taps);
  const std::string mode = padding_mode(node);
  const bool is_same = mode.starts_with("SAME");
  const bool rounds_up = node.integer("ceil_mode", 0) != 0 && mode != "VALID" && !is_same;
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const std::int64_t length = window.lengths[axis];
    const std::int64_t stride = window.strides[axis];
    if (is_same || mode == "VALID") {
      const std::int64_t last = (length + stride - 1) / stride * stride - stride;
      const std::int64_t both =
          is_same ? std::max<std::int64_t>(last + window.reach(axis) - length, 0) : 0;
      window.before[axis] = (both + (mode == "SAME_LOWER" ? 1 : 0)) / 2;
      window.after[axis] = both - window.before[axis];
    }
    const std::int64_t end = window.before[axis] + length;
    const std::int64_t room = end + window.after[axis] - window.reach(axis);
    if (room + stride < 0) {
      fail(ErrorCode::invalid_argument, "a kernel that spans {} does not fit a length of {}",
           window.reach(axis), length);
    }
    // Rounding up adds no place that begins in the padding.
    const std::int64_t places = (room + stride) / stride;
    const bool has_another = rounds_up && room % stride != 0 && places * stride < end;
    window.places.push_back(places + (has_another ? 1 : 0));
  }
  return window;
}

Term unfolded(const Term& x, const Window& window, const Term::Operand& padding) {
  const std::size_t rank = window.rank();
  Ints pads(2 * x.rank());
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t end = (window.places[axis] - 1) * window.strides[axis] + window.reach(axis);
    pads[2 + axis] = window.before[axis];
    pads[4 + rank + axis] =
        std::max<std::int64_t>(end - window.before[axis] - window.lengths[axis], 0);
  }
  Term all = x.padded(pads, padding);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const View taps = all.view.sliced(2 + axis, 0, window.taps[axis], window.dilations[axis]);
    all = all.sliced(2 + axis, 0, window.places[axis], window.strides[axis]);
    all.view.shape.push_back(window.taps[axis]);
    all.view.strides.push_back(taps.strides[2 + axis]);
  }
  return all;
}

}  // namespace wgk::graph
