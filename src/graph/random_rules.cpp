// Operators that draw numbers. Their state stays on the GPU and each draw moves it on, so a
// recording draws afresh whenever it is replayed.

#include <algorithm>
#include <bit>
#include <numbers>

#include "core/fail.hpp"
#include "graph/edit.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

/// After the operator's own, if it has one.
constexpr std::size_t random_state_input = 1;

/// Uniform float32, above 0 and below 1.
Term drawn(NodeView& node, const Shape& shape) {
  Values settings{{"count", element_count(shape)}, {"stream", node.integer("stream")}};
  if (node.node.attributes.contains("seed")) {
    const auto bits = std::bit_cast<std::uint64_t>(node.real("seed", 0));
    settings.emplace("seed", static_cast<std::uint32_t>(bits ^ (bits >> 32U)));
  }
  return call_own(node.builder, "Random", {node[random_state_input]}, settings).reshaped(shape);
}

TensorType drawn_type(NodeView& node) {
  return node.node.op.ends_with("Like")
             ? TensorType{node.type("dtype", node[0].dtype()), node[0].shape()}
             : TensorType{node.type("dtype", DType::float32), node.list("shape").value_or(Ints())};
}

Refs random_uniform(NodeView& node) {
  const auto [dtype, shape] = drawn_type(node);
  const double low = node.real("low", 0);
  const double high = node.real("high", 1);
  const Term y = (drawn(node, shape) * (high - low) + low).to(dtype);
  // Rounding may reach the open end.
  return {y.where(y("Equal", high)("Not"), low)};
}

// By the Box-Muller transform.
Refs random_normal(NodeView& node) {
  const auto [dtype, shape] = drawn_type(node);
  const Term pairs = drawn(node, {2, element_count(shape)});
  const Term radius = (pairs.sliced(0, 0, 1)("Log") * -2.0)("Sqrt") * node.real("scale", 1);
  const Term angle = pairs.sliced(0, 1, 1) * (2 * std::numbers::pi);
  return {(radius * angle("Cos") + node.real("mean", 0)).to(dtype).reshaped(shape)};
}

Refs bernoulli(NodeView& node) {
  return {drawn(node, node[0].shape())("Less", node.term(0).widened())
              .to(node.type("dtype", node[0].dtype()))};
}

// The shares are whole numbers, since rounded sums would give a chance to a class that has none.
Refs multinomial(NodeView& node) {
  Builder& builder = node.builder;
  const Term logits = node.shaped(0, {-1, -1}).widened();
  const auto last = static_cast<std::int64_t>(checked_axis(-1, logits.shape()[1]));
  const Term chances(builder, builder.call("Softmax", {logits}, {}));
  const Term shares = (chances * 0x1p30)("Round").to(DType::int32);
  const Term bounds(builder, builder.call("CumSum", {shares}, {{"axis", 1}}));
  const Term total = bounds.sliced(1, last, 1);
  const Term picks =
      drawn(node, {logits.shape()[0], node.integer("sample_size", 1)}) * total.to(DType::float32);
  const Term classes =
      call_own(builder, "Search", {bounds, picks.to(DType::int32)("Min", total - 1.0)}, {});
  return {classes("Min", static_cast<double>(last)).to(node.type("dtype", DType::int32))};
}

}  // namespace

Rules random_rules() {
  return {{"Bernoulli", bernoulli},          {"Multinomial", multinomial},
          {"RandomNormal", random_normal},   {"RandomNormalLike", random_normal},
          {"RandomUniform", random_uniform}, {"RandomUniformLike", random_uniform}};
}

void add_random_state(Graph& graph) {
  const Rules drawing = random_rules();
  std::int64_t streams = 0;
  for (Node& node : graph.nodes) {
    if (node.domain != "ai.onnx" || !drawing.contains(node.op)) {
      continue;
    }
    graph.random = streams == 0 ? Editor(graph).value("random state") : graph.random;
    node.inputs.resize(random_state_input, absent);
    node.inputs.push_back(graph.random);
    node.attributes.insert_or_assign("stream", streams++);
  }
  if (streams > 0) {
    graph.constants[graph.random] =
        from_integers({DType::uint32, {2 + streams}}, Ints(2 + streams));
  }
}

}  // namespace wgk::graph
