// Operators that pick, place and count. Exporters use several on shapes.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/fail.hpp"
#include "graph/codes.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

// Positions are a sequence's length, and as a constant they may turn a Gather into a view.
constexpr std::int64_t max_host_positions = 1 << 16;

/// Evenly spaced indices as a view of the positions along an axis, if they are.
std::optional<View> as_strides(const Ints& indices, const Shape& shape) {
  View positions = View::dense(shape);
  const View flat = positions;
  positions.offset = indices.front();
  for (std::int64_t& stride : positions.strides) {
    stride = indices[stride] - indices.front();
  }
  for (std::int64_t index = 0; index < std::ssize(indices); ++index) {
    std::int64_t expected = positions.offset;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      expected +=
          shape[axis] == 1 ? 0 : index / flat.strides[axis] % shape[axis] * positions.strides[axis];
    }
    if (indices[index] != expected) {
      return std::nullopt;
    }
  }
  return positions;
}

Refs gather(NodeView& node) {
  const Ref& data = node[0];
  const auto axis = static_cast<std::ptrdiff_t>(checked_axis(node.integer("axis", 0), data.rank()));
  const Values settings{{"axis", axis}};
  if (Ref rows = axis == 0 ? rows_of_codes(node.builder, data, node[1]) : Ref()) {
    return {rows};
  }
  if (!node[1].is_known() || node[1].view.count() > max_host_positions ||
      node[1].view.count() == 0) {
    return call_package(node, node.inputs, settings);
  }
  Ints indices = node.integers(1);
  const std::int64_t length = data.shape()[axis];
  for (std::int64_t& index : indices) {
    if (index < -length || index >= length) {
      fail(ErrorCode::invalid_argument, "index {} is out of range for a length of {}", index,
           length);
    }
    index += index < 0 ? length : 0;
  }
  const auto with_axis = [&](Ints all, const Ints& inserted) {
    all.insert(all.erase(all.begin() + axis), inserted.begin(), inserted.end());
    return all;
  };
  if (std::optional<View> picked = as_strides(indices, node[1].shape())) {
    const std::int64_t stride = data.view.strides[axis];
    std::ranges::for_each(picked->strides, [&](std::int64_t& step) { step *= stride; });
    return {{data.op,
             data.result,
             {with_axis(data.shape(), picked->shape), with_axis(data.view.strides, picked->strides),
              data.view.offset + picked->offset * stride}}};
  }
  if (!is_small_and_known(data) ||
      std::ssize(indices) * data.view.count() / length > max_host_elements) {
    return call_package(node, node.inputs, settings);
  }
  Refs parts;
  for (const std::int64_t index : indices) {
    parts.push_back(node.builder.slice(data, axis, index, 1));
  }
  return {node.builder.reshape(node.builder.concat(parts, axis),
                               with_axis(data.shape(), node[1].shape()))};
}

/// What the index tuples of a GatherND or a ScatterND pick, if they are known and evenly spaced.
/// Whatever is illegal is left to the package.
std::optional<View> picked_by_tuples(NodeView& node) {
  const Ref& tuples = node[1];
  const View all = View::dense(node[0].shape());
  if (!tuples.is_known() || tuples.dtype() != DType::int64 || tuples.rank() == 0 ||
      tuples.view.count() == 0 || tuples.view.count() > max_host_coordinates || all.count() == 0 ||
      tuples.shape().back() > std::ssize(all.shape)) {
    return std::nullopt;
  }
  const std::int64_t depth = tuples.shape().back();
  Ints places(static_cast<std::size_t>(tuples.view.count() / depth));
  for (std::int64_t at = 0; const std::int64_t index : integers_of(tuples)) {
    const std::int64_t length = all.shape[at % depth];
    if (index < -length || index >= length) {
      return std::nullopt;
    }
    places[at / depth] += (index < 0 ? index + length : index) * all.strides[at % depth];
    ++at;
  }
  std::optional<View> picked =
      as_strides(places, {tuples.shape().begin(), tuples.shape().end() - 1});
  if (picked) {
    picked->shape.insert(picked->shape.end(), all.shape.begin() + depth, all.shape.end());
    picked->strides.insert(picked->strides.end(), all.strides.begin() + depth, all.strides.end());
  }
  return picked;
}

Refs gather_tuples(NodeView& node) {
  const std::int64_t batch_axes = node.integer("batch_dims", 0);
  const std::optional<View> picked = batch_axes == 0 ? picked_by_tuples(node) : std::nullopt;
  return picked ? Refs{node.builder.view(node[0], *picked)}
                : call_package(node, node.inputs, {{"batch_dims", batch_axes}});
}

/// Exporters write `x[..., i] = y` as a ScatterND with every coordinate. As a map, it fuses.
Ref assigned(NodeView& node) {
  const std::optional<View> picked = picked_by_tuples(node);
  if (!picked || picked->shape != node[2].shape() || node[0].dtype() != node[2].dtype()) {
    return {};
  }
  const View all = View::dense(node[0].shape());
  if (picked->is_dense() && picked->count() == all.count()) {
    return node.builder.reshape(node[2], all.shape);
  }
  for (std::size_t axis = 0; axis < all.shape.size(); ++axis) {
    const std::int64_t index = picked->offset / std::max<std::int64_t>(all.strides[axis], 1);
    const View slice = all.sliced(axis, index % all.shape[axis], 1);
    if (slice.count() == picked->count() && View::dense(picked->shape).over(slice) == picked) {
      Shape line(all.shape.size() - axis, 1);
      line[0] = all.shape[axis];
      const Term places = iota(node.builder, line[0], DType::int32).reshaped(line);
      return node.term(2)
          .reshaped(slice.shape)
          .where(places("Equal", static_cast<double>(index)), node[0]);
    }
  }
  return {};
}

Refs concat(NodeView& node) {
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    std::ignore = node[input];
  }
  return {node.builder.concat(node.inputs, checked_axis(node.integer("axis"), node[0].rank()))};
}

std::int64_t range_length(NodeView& node) {
  const std::int64_t step = node.number(2);
  if (is_real(node[0].dtype())) {
    const auto real = [&](std::size_t input) { return reals_of(node.known(input)).at(0); };
    const double steps = std::ceil((real(1) - real(0)) / real(2));
    return std::isfinite(steps) ? static_cast<std::int64_t>(std::clamp(steps, 0.0, 0x1p62)) : -1;
  }
  if (step == 0 ||
      (step > 0 ? node.number(1) <= node.number(0) : node.number(1) >= node.number(0))) {
    return step == 0 ? -1 : 0;
  }
  // Unsigned, as the span may pass int64.
  const std::uint64_t span = static_cast<std::uint64_t>(node.number(step > 0 ? 1 : 0)) -
                             static_cast<std::uint64_t>(node.number(step > 0 ? 0 : 1));
  const std::uint64_t stride =
      step > 0 ? static_cast<std::uint64_t>(step) : -static_cast<std::uint64_t>(step);
  return static_cast<std::int64_t>(std::min<std::uint64_t>((span - 1) / stride + 1, INT64_MAX));
}

Refs range(NodeView& node) {
  const std::int64_t start = node.number(0);
  std::ignore = node.number(1);
  const TensorType type{node[0].dtype(), {range_length(node)}};
  if (type.shape[0] < 0) {
    fail(ErrorCode::invalid_argument, "the range has no end");
  }
  if (type.dtype == float64 && type.shape[0] <= max_host_positions) {
    const Ref steps = node.builder.integers(counting(type.shape[0]), type.shape, float64);
    return {node.builder.map("Add", {node[0], node.builder.map("Mul", {steps, node[2]})})};
  }
  if (is_real(type.dtype) || type.shape[0] > max_host_positions) {
    return node.builder.call(node.builder.packages().get("ai.onnx", "Range"), node.inputs,
                             node.other_attributes(), {type});
  }
  node.integer("stash_type", 0);
  const std::int64_t step = node.number(2);
  Ints elements(static_cast<std::size_t>(type.shape[0]), start);
  for (std::size_t index = 1; index < elements.size(); ++index) {
    elements[index] = elements[index - 1] + step;
  }
  return {node.builder.integers(elements, type.shape, type.dtype)};
}

Refs pad(NodeView& node) {
  const std::size_t rank = node[0].rank();
  Ints pads = node.list("pads", 1).value_or(Ints());
  if (node.has(3)) {
    const Ints axes = checked_axes(node.integers(3), rank);
    if (pads.size() != 2 * axes.size()) {
      fail(ErrorCode::invalid_argument, "pads {} do not suit axes {}", to_string(pads),
           to_string(axes));
    }
    const Ints given = std::exchange(pads, Ints(2 * rank));
    for (std::size_t index = 0; index < axes.size(); ++index) {
      pads[axes[index]] = given[index];
      pads[rank + axes[index]] = given[axes.size() + index];
    }
  }
  const Ref value =
      node.has(2) ? node[2] : node.builder.scalar(node.real("value", 0), node[0].dtype());
  return {node.term(0).padded(pads, value, node.other_attributes())};
}

// A mean is a sum of shares, which cannot overflow where the mean does not.
Refs scatter(NodeView& node) {
  const auto reduction = node.node.attributes.find("reduction");
  const bool has_tuples = node.node.op == "ScatterND";
  const bool replaces =
      reduction == node.node.attributes.end() || reduction->second == Value("none");
  if (Ref whole = has_tuples && replaces && node.builder.fuses() ? assigned(node) : Ref()) {
    node.text("reduction", "");
    return {whole};
  }
  if (replaces || reduction->second != Value("mean")) {
    return call_package(node, node.inputs);
  }
  node.text("reduction", "");
  const Values axis = has_tuples ? Values() : Values{{"axis", node.integer("axis", 0)}};
  Values adding = axis;
  adding.emplace("reduction", "add");
  Builder& builder = node.builder;
  const DType given = node[0].dtype();
  const DType wide = given == DType::uint64 ? given : DType::int64;
  const DType dtype = is_real(given) ? DType::float32 : wide;
  const Ref data = builder.cast(node[0], dtype);
  const Ref updates = builder.cast(node[2], dtype);
  const auto added = [&](const Ref& to, const Ref& terms) {
    return builder.call(node.node.op, {to, node[1], terms}, adding);
  };
  const Ref one = builder.scalar(1, dtype);
  const Ref counts =
      added(builder.broadcast(one, data.shape()), builder.broadcast(one, updates.shape()));
  const Ref peers =
      builder.call(has_tuples ? "GatherND" : "GatherElements", {counts, node[1]}, axis);
  const auto total = [&](const auto& part) {
    return added(part(data, counts), part(updates, peers));
  };
  const auto share = [&](const Ref& x, const Ref& count) { return builder.map("Div", {x, count}); };
  Ref mean = total(share);
  if (!is_real(given)) {
    const Ref rest = total([&](const Ref& x, const Ref& count) {
      return builder.map("Sub", {x, builder.map("Mul", {share(x, count), count})});
    });
    mean = builder.map(
        "Add",
        {mean, share(builder.map("Sub", {rest, builder.map("Mod", {rest, counts})}), counts)});
  }
  return {builder.cast(mean, given)};
}

/// The second input is the package's `setting`, unless an early opset gives it as an attribute.
Refs with_setting(NodeView& node, const char* setting) {
  Refs inputs{node[0]};
  inputs.insert(inputs.end(),
                node.inputs.begin() + std::min<std::ptrdiff_t>(2, std::ssize(node.inputs)),
                node.inputs.end());
  return call_package(node, inputs, node.has(1) ? Values{{setting, node.number(1)}} : Values());
}

// Before opset 11 a negative index is out of range, as the depth is.
Refs one_hot(NodeView& node) {
  if (Builder& builder = node.builder; node.node.opset < 11) {
    const Ref index = builder.cast(node[0], DType::int64);
    node.inputs[0] = builder.map("Where", {builder.map("Less", {index, builder.integers({0}, {})}),
                                           builder.integers({node.number(1)}, {}), index});
  }
  return with_setting(node, "depth");
}

Refs eye_like(NodeView& node) {
  const Shape shape = node.shaped(0, {-1, -1}).shape();
  const Term rows = iota(node.builder, shape[0], DType::int32).reshaped({shape[0], 1});
  const auto k = static_cast<double>(std::clamp(node.integer("k", 0), -shape[0], shape[1]));
  return {(iota(node.builder, shape[1], DType::int32) - rows)("Equal", k)
              .to(node.type("dtype", node[0].dtype()))};
}

Refs reverse_sequence(NodeView& node) {
  const std::int64_t time = node.integer("time_axis", 0);
  if ((time != 0 && time != 1) || node.integer("batch_axis", 1) != 1 - time || node[0].rank() < 2) {
    fail(ErrorCode::invalid_argument, "time_axis and batch_axis must be the first two axes");
  }
  const Term x = node.term(0).moved(time, 1);
  const Term lengths = node.shaped(1, {x.shape()[0]})
                           .checked_below(x.shape()[1] + 1)
                           .to(DType::int64)
                           .reshaped({x.shape()[0], 1, 1});
  const Term steps = iota(node.builder, x.shape()[1], lengths.dtype()).reshaped({x.shape()[1], 1});
  const Term sources = (lengths - steps - 1.0).where(steps("Less", lengths), steps);
  return {Term(node.builder, node.builder.call("GatherND", {x, sources}, {{"batch_dims", 1}}))
              .moved(1, time)};
}

Refs center_crop_pad(NodeView& node) {
  Term x = node.term(0);
  const Ints axes = checked_axes(node.list("axes").value_or(counting(x.rank())), x.rank());
  std::ignore = node.shaped(1, {std::ssize(axes)});
  const Shape lengths = node.integers(1);
  std::ignore = element_count(lengths);
  Ints pads(2 * x.rank());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t axis = axes[index];
    const std::int64_t excess = x.shape()[axis] - lengths[index];
    if (excess > 0) {
      x = x.sliced(axis, excess / 2, lengths[index]);
    } else {
      pads[axis] = -excess / 2;
      pads[x.rank() + axis] = -excess - pads[axis];
    }
  }
  return {x.padded(pads, 0.0)};
}

}  // namespace

Rules index_rules() {
  const Rule cumulative = [](NodeView& node) { return with_setting(node, "axis"); };
  const Rule with_k = [](NodeView& node) { return with_setting(node, "k"); };
  return {{"CenterCropPad", center_crop_pad},
          {"Concat", concat},
          {"CumProd", cumulative},
          {"CumSum", cumulative},
          {"EyeLike", eye_like},
          {"Gather", gather},
          {"GatherND", gather_tuples},
          {"OneHot", one_hot},
          {"Pad", pad},
          {"Range", range},
          {"ReverseSequence", reverse_sequence},
          {"ScatterElements", scatter},
          {"ScatterND", scatter},
          {"TopK", with_k},
          {"Trilu", with_k}};
}

}  // namespace wgk::graph
