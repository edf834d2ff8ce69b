// Conv, and ConvTranspose as a Conv that makes a stride's worth of outputs at each place.

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"
#include "graph/convolution.hpp"
#include "graph/fusions.hpp"

namespace wgk::graph {
namespace {

/// If x is a Pad of zeros along the window's axes, the window takes them over.
Term unpadded(const Term& x, Window& window) {
  const Ints order = Builder::memory_order(x);
  const Term held = x.transposed(order);
  const Op* pad = x.builder().fuses() ? made_by(held, "Pad") : nullptr;
  if (pad == nullptr || held.shape() != held.base().shape || real_literal(pad->inputs[1]) != 0) {
    return x;
  }
  const Values& settings = pad->request.attributes;
  const auto& pads = std::get<Value::List>(settings.at("pads").data());
  Window wider = window;
  bool suits = !settings.contains("mode") || settings.at("mode") == Value("constant");
  for (std::size_t index = 0; index < pads.size(); ++index) {
    const auto length = std::get<std::int64_t>(pads[index].data());
    const std::int64_t axis = order[index % x.rank()] - 2;
    suits &= length == 0 || (axis >= 0 && length > 0 && length <= max_window_length);
    if (suits && length != 0) {
      (index < x.rank() ? wider.before : wider.after)[axis] += length;
      wider.lengths[axis] -= length;
    }
  }
  if (!suits) {
    return x;
  }
  window = std::move(wider);
  return {x.builder(), x.builder().restored(uncopied(pad->inputs[0]), order)};
}

Term convolution_sums(NodeView& node) {
  Window window = window_of(node, spatial_axes(node[0].shape()), spatial_axes(node[1].shape()));
  const Term x = unpadded(node.term(0), window);
  const Term sums = convolved(x, node.term(1), window, node.integer("group", 1));
  return node.has(2) ? sums + per_channel(node.term(2).widened(), sums) : sums;
}

Refs conv(NodeView& node) { return {convolution_sums(node).to(node[0].dtype())}; }

Refs fused_conv(NodeView& node) {
  Term y = convolution_sums(node);
  y = node.has(3) ? y + node.term(3).widened() : y;
  const std::string activation = node.text("activation", "");
  const std::vector<double> numbers = node.reals("activation_params");
  Values settings;
  if (activation == "Clip" && numbers.size() == 2) {
    y = y("Max", numbers[0])("Min", numbers[1]);
  } else if (!activation.empty()) {
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      settings[index == 0 ? "alpha" : index == 1 ? "beta" : "gamma"] = numbers[index];
    }
    y = {node.builder, node.builder.map(activation, {y}, settings)};
  }
  return {y.to(node[0].dtype())};
}

/// The `places` of a ConvTranspose, and how many outputs it drops `before` them.
Window transposed_window(NodeView& node) {
  Window window = stated_window(node, spatial_axes(node[0].shape()), spatial_axes(node[1].shape()));
  const std::size_t rank = window.rank();
  const std::string mode = padding_mode(node);
  const Ints extra = node.list("output_padding").value_or(Ints(rank));
  Ints wanted = node.list("output_shape").value_or(Ints());
  wanted.erase(wanted.begin(), wanted.begin() + (wanted.size() == rank + 2 ? 2 : 0));
  const auto suits = [&](const Ints& list) {
    return list.size() == rank && std::ranges::min(list) >= 0 &&
           std::ranges::max(list) <= INT32_MAX;
  };
  if (!suits(extra) || (!wanted.empty() && !suits(wanted))) {
    fail(ErrorCode::invalid_argument, "output_padding and output_shape need {} lengths", rank);
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t spread = element_count({window.lengths[axis], window.strides[axis]});
    const std::int64_t all = spread - window.strides[axis] + window.reach(axis) + extra[axis];
    std::int64_t length = all - window.before[axis] - window.after[axis];
    if (!wanted.empty() || mode != "NOTSET") {
      length = !wanted.empty() ? wanted[axis] : mode == "VALID" ? all : spread;
      window.before[axis] =
          (std::max<std::int64_t>(all - length, 0) + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
    }
    if (length < 0) {
      fail(ErrorCode::invalid_argument, "the pads take more than a length of {}", all);
    }
    window.places.push_back(length);
  }
  std::ignore = element_count(window.places);
  return window;
}

/// With an axis filled up with zeros, and cut into two of these lengths.
Term cut_taps(const Term& w, std::size_t axis, std::int64_t length, std::int64_t inner) {
  Ints pads(2 * w.rank());
  pads[w.rank() + axis] = length * inner - w.shape()[axis];
  Shape shape = w.shape();
  shape[axis] = inner;
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), length);
  return w.padded(pads, 0.0).reshaped(shape);
}

/// From [channels, outputs, taps...] to [channels, stride x outputs, taps...]. Tap j * stride + r
/// feeds the output r of a place, from the input j before it.
Term by_phase(Term w, std::size_t axis, std::int64_t stride, std::int64_t gap) {
  Shape shape = w.shape();
  if (gap > 1) {
    const Term apart = cut_taps(cut_taps(w, axis, shape[axis], 1), axis + 1, 1, gap);
    shape[axis] *= gap;
    w = apart.reshaped(shape).sliced(axis, 0, shape[axis] - gap + 1);
  }
  const std::int64_t taps = (w.shape()[axis] + stride - 1) / stride;
  shape[1] *= stride;
  shape[axis] = taps;
  return cut_taps(w, axis, taps, stride)
      .sliced(axis, taps - 1, taps, -1)
      .moved(axis + 1, 1)
      .reshaped(shape);
}

Refs conv_transpose(NodeView& node) {
  Builder& builder = node.builder;
  const Window stated = transposed_window(node);
  const std::int64_t groups = node.integer("group", 1);
  const std::int64_t channels = node[0].shape()[1];
  if (groups < 1 || channels % groups != 0 || node[1].shape()[0] != channels || channels == 0) {
    fail(ErrorCode::invalid_argument, "weights {} do not suit {} channels in {} groups",
         to_string(node[1].shape()), channels, groups);
  }
  const std::size_t rank = stated.rank();
  Window window = stated;
  const Term w(builder, builder.from_weights([&] {
    Term phases = node.term(1);
    for (std::size_t axis = rank; axis-- > 0;) {
      const std::int64_t gap = stated.strides[axis] > 1 ? stated.dilations[axis] : 1;
      phases = by_phase(phases, 2 + axis, stated.strides[axis], gap);
      window.dilations[axis] /= gap;
    }
    Shape shape = phases.shape();
    shape[0] /= groups;
    shape.insert(shape.begin(), groups);
    const Term swapped = phases.reshaped(shape).moved(1, 2);
    shape.erase(shape.begin() + 2);
    shape[0] *= phases.shape()[1];
    return swapped.reshaped(shape);
  }));
  window.taps = spatial_axes(w.shape());
  window.strides.assign(rank, 1);
  // The sums are [batch, places..., groups, strides..., outputs].
  Shape apart{node[0].shape()[0], groups, node[1].shape()[1]};
  Shape joined{apart[0], groups * apart[2]};
  Ints order{0};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t stride = stated.strides[axis];
    const std::int64_t first = stated.before[axis] / stride;
    window.before[axis] = window.reach(axis) - 1 - first;
    window.places[axis] = (stated.before[axis] + stated.places[axis] + stride - 1) / stride - first;
    apart.insert(apart.begin() + 1 + static_cast<std::ptrdiff_t>(axis), window.places[axis]);
    apart.insert(apart.end() - 1, stride);
    joined.insert(joined.end() - 1, window.places[axis] * stride);
    order.push_back(static_cast<std::int64_t>(1 + axis));
    order.push_back(static_cast<std::int64_t>(2 + rank + axis));
  }
  order.push_back(static_cast<std::int64_t>(1 + rank));
  order.push_back(std::ssize(order));
  Term y = convolved(node.term(0), w, window, groups).moved(1, rank + 1);
  if (node.has(2)) {
    // Repeated for each output of a place, the bias joins the convolution's kernel.
    y = y + builder.from_weights([&] {
      const Term bias = node.term(2).widened().reshaped({groups, 1, node[1].shape()[1]});
      return bias.broadcast({groups, element_count(stated.strides), bias.shape()[2]})
          .reshaped({w.shape()[0]});
    });
  }
  y = y.to(node[0].dtype()).reshaped(apart).transposed(order).reshaped(joined).moved(rank + 1, 1);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    y = y.sliced(2 + axis, stated.before[axis] % stated.strides[axis], stated.places[axis]);
  }
  return {y};
}

}  // namespace

Rules convolution_rules() {
  return {
      {"Conv", conv}, {"ConvTranspose", conv_transpose}, {"com.microsoft.FusedConv", fused_conv}};
}

}  // namespace wgk::graph
