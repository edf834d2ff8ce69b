// The pools, and LRN, which pools across channels.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/convolution.hpp"
#include "graph/host.hpp"

namespace wgk::graph {
namespace {

Window pool_window(NodeView& node) { return window_of(node, spatial_axes(node[0].shape())); }

/// Over the node's window, or over all the spatial axes if it is global or one window holds them.
Term pool(NodeView& node, const Term& x, const std::string& kind) {
  if (!is_real(x.dtype())) {
    fail(ErrorCode::invalid_argument, "cannot pool {}", type_name(x.dtype()));
  }
  if (!node.node.op.starts_with("Global")) {
    const Window window = pool_window(node);
    for (std::size_t axis = 0; axis < window.rank() && kind == "padded_mean"; ++axis) {
      const std::int64_t end =
          (window.places[axis] - 1) * window.strides[axis] + window.reach(axis);
      if (window.dilations[axis] > 1 &&
          end > window.before[axis] + window.lengths[axis] + window.after[axis]) {
        fail(ErrorCode::unsupported,
             "ONNX's tests and ONNX Runtime count a dilated window past the padding differently");
      }
    }
    const Ints none(window.rank());
    if (window.taps != window.lengths || window.before != none || window.after != none ||
        window.dilations != Ints(window.rank(), 1)) {
      return pooled(x, window, kind);
    }
  }
  Ints axes = counting(spatial_axes(x.shape()).size());
  std::ranges::for_each(axes, [](std::int64_t& axis) { axis += 2; });
  return x.reduced(kind == "max" ? "ReduceMax" : kind == "sum" ? "ReduceSum" : "ReduceMean", axes);
}

Refs average_pool(NodeView& node) {
  const char* kind = node.integer("count_include_pad", 0) != 0 ? "padded_mean" : "mean";
  return {pool(node, node.term(0), kind).to(node[0].dtype())};
}

Refs lp_pool(NodeView& node) {
  const auto p = static_cast<double>(node.integer("p", 2));
  if (p < 1) {
    fail(ErrorCode::invalid_argument, "p is {}, but must be positive", p);
  }
  const Term sums = pool(node, node.term(0).widened()("Abs")("Pow", p), "sum");
  return {sums("Pow", 1 / p).to(node[0].dtype())};
}

/// Where in all of x the first largest element of each window lies.
Term largest_places(NodeView& node, const Term& x, bool by_columns) {
  const Window window = pool_window(node);
  Ints order = counting(x.rank());
  std::reverse(order.begin() + 2, by_columns ? order.end() : order.begin() + 2);
  const Term places = iota(node.builder, x.view.count(), DType::int32)
                          .reshaped(x.transposed(order).shape())
                          .transposed(order);
  Shape shape = window.places;
  shape.insert(shape.begin(), {x.shape()[0], x.shape()[1]});
  Shape rows = shape;
  rows.push_back(element_count(window.taps));
  // No element then ties with the padding.
  const Term finite = x("Max", -0x1.fffffep127);
  const Ref best = node.builder.call("ArgMax", {unfolded(finite, window, -HUGE_VAL).reshaped(rows)},
                                     {{"axis", -1}});
  const Ref found = node.builder.call(
      "GatherElements", {unfolded(places, window, -1.0).reshaped(rows), best}, {{"axis", -1}});
  return Term(node.builder, found).reshaped(shape).to(DType::int64);
}

Refs max_pool(NodeView& node) {
  const DType dtype = node[0].dtype();
  const bool is_byte = dtype == DType::int8 || dtype == DType::uint8;
  const Term x = node.term(0).to(is_byte ? DType::float32 : dtype);
  const bool by_columns = node.integer("storage_order", 0) != 0;
  const Term largest = pool(node, x, "max");
  return {(is_byte ? largest("Max", dtype == DType::int8 ? -128.0 : 0.0) : largest).to(dtype),
          node.wants(1) ? largest_places(node, x.widened(), by_columns) : Ref()};
}

Refs response_norm(NodeView& node) {
  const Term x = node.term(0).widened();
  const std::int64_t size = node.integer("size");
  if (size < 1 || size > 1 << 16 || x.rank() < 2) {
    fail(ErrorCode::invalid_argument, "cannot take {} channels of {}", size, to_string(x.shape()));
  }
  const Shape channels{x.shape()[1]};
  const Term squares = (x * x).reshaped(
      {x.shape()[0], channels[0], element_count({x.shape().begin() + 2, x.shape().end()})});
  const Window window{channels, {size}, {1}, {1}, {(size - 1) / 2}, {size / 2}, channels};
  const Term sums = pooled(squares.moved(1, 2), window, "sum").moved(1, 2).reshaped(x.shape());
  const Term base =
      sums * (node.real("alpha", 1e-4) / static_cast<double>(size)) + node.real("bias", 1);
  return {(x / base("Pow", node.real("beta", 0.75))).to(node[0].dtype())};
}

}  // namespace

Rules pool_rules() {
  return {{"AveragePool", average_pool}, {"GlobalAveragePool", average_pool},
          {"GlobalLpPool", lp_pool},     {"GlobalMaxPool", max_pool},
          {"LpPool", lp_pool},           {"LRN", response_norm},
          {"MaxPool", max_pool}};
}

}  // namespace wgk::graph
