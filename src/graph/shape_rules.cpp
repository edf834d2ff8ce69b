// Operators that move no data: each is a view.

#include <algorithm>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Ints required(std::optional<Ints> list, std::string_view name) {
  if (!list) {
    fail(ErrorCode::invalid_argument, "\"{}\" is missing", name);
  }
  return std::move(*list);
}

/// A position that may count from the end, clamped.
std::int64_t clamped(std::int64_t position, std::int64_t length, std::int64_t least,
                     std::int64_t most) {
  return std::max(least, std::min(position < 0 ? position + length : position, most));
}

Refs shape(NodeView& node) {
  const Shape& all = node[0].shape();
  const auto rank = std::ssize(all);
  const std::int64_t start = clamped(node.integer("start", 0), rank, 0, rank);
  const std::int64_t end = clamped(node.integer("end", rank), rank, start, rank);
  return {node.builder.integers({all.begin() + start, all.begin() + end}, {end - start})};
}

Refs reshape(NodeView& node) {
  Shape shape = node.integers(1);
  const bool copies_zeros = node.integer("allowzero", 0) == 0;
  for (std::size_t axis = 0; axis < shape.size() && copies_zeros; ++axis) {
    shape[axis] =
        shape[axis] == 0
            ? node[0].shape()[checked_axis(static_cast<std::int64_t>(axis), node[0].rank())]
            : shape[axis];
  }
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    // Beside a 0 any length would do. An empty batch means the one that a full batch would get.
    const auto count = [is_empty = element_count(shape) == 0](Shape lengths) {
      std::erase_if(lengths, [&](std::int64_t length) { return is_empty && length == 0; });
      return element_count(lengths);
    };
    *free = count(node[0].shape()) / count(shape);
  }
  return {node.builder.reshape(node[0], std::move(shape))};
}

Refs flatten(NodeView& node) {
  const Shape& shape = node[0].shape();
  const std::int64_t axis = node.integer("axis", 1);
  const auto middle =
      shape.begin() + (axis == std::ssize(shape)
                           ? axis
                           : static_cast<std::int64_t>(checked_axis(axis, shape.size())));
  return {node.builder.reshape(
      node[0], {element_count({shape.begin(), middle}), element_count({middle, shape.end()})})};
}

Refs squeeze(NodeView& node) {
  const Ints axes = checked_axes(node.list("axes", 1).value_or(Ints()), node[0].rank());
  Shape shape;
  for (std::int64_t axis = 0; const std::int64_t length : node[0].shape()) {
    const bool is_named = std::ranges::count(axes, axis++) != 0;
    if (is_named && length != 1) {
      fail(ErrorCode::invalid_argument, "cannot squeeze axis {} of {}", axis - 1,
           to_string(node[0].shape()));
    }
    if (axes.empty() ? length != 1 : !is_named) {
      shape.push_back(length);
    }
  }
  return {node.builder.reshape(node[0], std::move(shape))};
}

Refs unsqueeze(NodeView& node) {
  Ints axes = required(node.list("axes", 1), "axes");
  axes = checked_axes(axes, node[0].rank() + axes.size());
  std::ranges::sort(axes);
  Shape shape = node[0].shape();
  for (const std::int64_t axis : axes) {
    shape.insert(shape.begin() + axis, 1);
  }
  return {node.builder.reshape(node[0], std::move(shape))};
}

Refs transpose(NodeView& node) {
  Ints reversed = counting(node[0].rank());
  std::ranges::reverse(reversed);
  const Ints order = checked_axes(node.list("perm").value_or(reversed), reversed.size());
  if (order.size() != reversed.size()) {
    fail(ErrorCode::invalid_argument, "perm {} does not suit shape {}", to_string(order),
         to_string(node[0].shape()));
  }
  return {node.builder.transpose(node[0], order)};
}

Refs slice(NodeView& node) {
  const Ints starts = required(node.list("starts", 1), "starts");
  const Ints ends = required(node.list("ends", 2), "ends");
  const Ints axes =
      checked_axes(node.list("axes", 3).value_or(counting(starts.size())), node[0].rank());
  const Ints steps = node.has(4) ? node.integers(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size() || std::ranges::count(steps, 0) != 0) {
    fail(ErrorCode::invalid_argument,
         "starts, ends, axes and steps must be as many, and no step 0");
  }
  Ref x = node[0];
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t length = x.shape()[axes[index]];
    const std::int64_t step = std::clamp(steps[index], -length - 1, length + 1);
    const std::int64_t last = step > 0 ? length : length - 1;
    const std::int64_t start = clamped(starts[index], length, 0, last);
    const std::int64_t end = clamped(ends[index], length, step > 0 ? 0 : -1, last);
    const std::int64_t count = (end - start + step + (step > 0 ? -1 : 1)) / step;
    x = node.builder.slice(x, axes[index], start, std::clamp<std::int64_t>(count, 0, length), step);
  }
  return {x};
}

Refs split(NodeView& node) {
  const std::size_t axis = checked_axis(node.integer("axis", 0), node[0].rank());
  const std::int64_t length = node[0].shape()[axis];
  const auto count = std::ssize(node.node.outputs);
  Ints sizes = node.list("split", 1).value_or(Ints());
  for (std::int64_t part = std::ssize(sizes) == 0 ? 0 : count; part < count; ++part) {
    const std::int64_t most = (length + count - 1) / count;
    sizes.push_back(std::clamp<std::int64_t>(length - part * most, 0, most));
  }
  Refs parts;
  std::int64_t first = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > length - first) {
      break;
    }
    parts.push_back(node.builder.slice(node[0], axis, first, size));
    first += size;
  }
  if (first != length || std::ssize(sizes) != count || parts.size() != sizes.size() ||
      node.integer("num_outputs", count) != count) {
    fail(ErrorCode::invalid_argument, "cannot split a length of {} into {} parts of {}", length,
         count, to_string(sizes));
  }
  return parts;
}

Refs tile(NodeView& node) {
  Builder& builder = node.builder;
  const Ints repeats = node.integers(1);
  Ref x = node[0];
  if (repeats.size() != x.rank()) {
    fail(ErrorCode::invalid_argument, "repeats {} do not suit shape {}", to_string(repeats),
         to_string(x.shape()));
  }
  for (std::ptrdiff_t axis = 0; axis < std::ssize(repeats); ++axis) {
    Shape tiled = x.shape();
    tiled[axis] = element_count({tiled[axis], repeats[axis]});
    Shape apart = x.shape();
    apart.insert(apart.begin() + axis, 1);
    x = builder.reshape(x, apart);
    apart[axis] = repeats[axis];
    x = builder.reshape(builder.broadcast(x, apart), tiled);
  }
  return {x};
}

// Both directions pass through [batch, channels, height, block, width, block].
Refs move_blocks(NodeView& node) {
  const bool to_space = node.node.op == "DepthToSpace";
  const std::int64_t block = node.integer("blocksize");
  const std::string mode = node.text("mode", "DCR");
  const Shape& given = node[0].shape();
  if (given.size() != 4 || block < 1 || block > INT32_MAX || (mode != "DCR" && mode != "CRD")) {
    fail(ErrorCode::invalid_argument, "cannot move blocks of {} in mode {} in shape {}", block,
         mode, to_string(given));
  }
  const std::int64_t channels = to_space ? given[1] / block / block : given[1];
  const std::int64_t height = to_space ? given[2] : given[2] / block;
  const std::int64_t width = to_space ? given[3] : given[3] / block;
  const Shape spread{given[0], channels, height, block, width, block};
  const Ints deep_order = mode == "DCR" ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4};
  const Ints spread_order = mode == "DCR" ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3};
  Builder& builder = node.builder;
  const Ref x =
      builder.reshape(node[0], to_space ? View::dense(spread).permuted(deep_order).shape : spread);
  return {builder.reshape(builder.transpose(x, to_space ? spread_order : deep_order),
                          to_space ? Shape{given[0], channels, height * block, width * block}
                                   : Shape{given[0], channels * block * block, height, width})};
}

Refs constant_of_shape(NodeView& node) {
  Builder& builder = node.builder;
  const ConstantPtr value = node.tensor("value");
  return {builder.broadcast(
      builder.reshape(value ? builder.constant(value, true) : builder.scalar(0, DType::float32),
                      {}),
      node.integers(0))};
}

Refs dropout(NodeView& node) {
  node.integer("seed", 0);
  node.real("ratio", 0);
  const bool trains =
      node.node.opset < 7 ? node.integer("is_test", 0) == 0 : node.has(2) && node.number(2) != 0;
  if (trains && (!node.has(1) || reals_of(node.known(1)) != std::vector{0.0})) {
    fail(ErrorCode::unsupported, "training mode is not supported");
  }
  return {node[0],
          node.builder.broadcast(
              node.builder.scalar(1, node.node.opset < 10 ? node[0].dtype() : DType::boolean),
              node[0].shape())};
}

}  // namespace

Rules shape_rules() {
  return {
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", move_blocks},
      {"Dropout", dropout},
      {"Expand",
       [](NodeView& node) -> Refs {
         return {
             node.builder.broadcast(node[0], broadcast_shapes(node[0].shape(), node.integers(1)))};
       }},
      {"Flatten", flatten},
      {"Identity", [](NodeView& node) -> Refs { return {node[0]}; }},
      {"Reshape", reshape},
      {"Shape", shape},
      {"Size",
       [](NodeView& node) -> Refs { return {node.builder.integers({node[0].view.count()}, {})}; }},
      {"Slice", slice},
      {"SpaceToDepth", move_blocks},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze}};
}

}  // namespace wgk::graph
