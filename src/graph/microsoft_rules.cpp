// ONNX Runtime's normalisations and activations, in ONNX's own terms.

#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Ref plus(NodeView& node, const Ref& x, std::size_t input) {
  return node.has(input) ? node.builder.map("Add", {x, node[input]}) : x;
}

Refs simplified_layer_norm(NodeView& node) {
  node.integer("stash_type", 1);
  return {node.builder.call(
      "RMSNormalization", {node[0], node[1]},
      {{"axis", node.integer("axis", -1)}, {"epsilon", node.real("epsilon", 1e-5)}})};
}

Refs skip_layer_norm(NodeView& node) {
  const bool is_centred = node.node.op == "SkipLayerNormalization";
  const Ref sum = plus(node, node.builder.map("Add", {node[0], node[1]}), is_centred ? 4 : 3);
  Refs inputs{sum, node[2]};
  if (is_centred && node.has(3)) {
    inputs.push_back(node[3]);
  }
  const Ref y = node.builder.call(is_centred ? "LayerNormalization" : "RMSNormalization", inputs,
                                  {{"epsilon", node.real("epsilon", 1e-12)}});
  return {y, {}, {}, sum};
}

Refs gelu_form(NodeView& node) {
  const char* approximation = node.node.op == "FastGelu" ? "tanh" : "none";
  return {node.builder.map("Gelu", {plus(node, node[0], 1)}, {{"approximate", approximation}})};
}

Refs quick_gelu(NodeView& node) {
  return {node.builder.map("Swish", {node[0]}, {{"alpha", node.real("alpha", 1.702)}})};
}

Refs bias_split_gelu(NodeView& node) {
  Builder& builder = node.builder;
  const Ref both = builder.map("Add", {node[0], node[1]});
  const std::size_t axis = checked_axis(-1, both.rank());
  const std::int64_t half = both.shape()[axis] / 2;
  return {builder.map("Mul", {builder.slice(both, axis, 0, half),
                              builder.map("Gelu", {builder.slice(both, axis, half, half)})})};
}

Refs microsoft_rotary(NodeView& node) {
  Builder& builder = node.builder;
  const Ref& x = node[0];
  if (node.real("scale", 1) != 1 || node.integer("is_packed_batching", 0) != 0) {
    fail(ErrorCode::unsupported, "scale and is_packed_batching are not supported");
  }
  if (x.rank() < 3 || node[2].rank() != 2 || node[2].view.count() == 0) {
    fail(ErrorCode::invalid_argument, "the input needs rank 3 or 4, and cos_cache a matrix");
  }
  const std::int64_t tokens = x.shape()[x.rank() - 2];
  const std::int64_t turned = node.integer("rotary_embedding_dim", 0);
  const std::int64_t half = node[2].shape()[1];
  const std::int64_t heads = node.integer("num_heads", 0);
  // One id is the position of the first token.
  const Ref ids = node[1].rank() < 2
                      ? builder.map("Add", {builder.reshape(node[1], {}),
                                            builder.integers(counting(tokens), {tokens})})
                      : node[1];
  const auto used = [&](const Ref& table) {
    return turned > 0 && turned / 2 < half && table.shape() == node[2].shape()
               ? builder.slice(table, 1, 0, turned / 2)
               : table;
  };
  return {builder.call(
      "RotaryEmbedding",
      {x, used(node[2]), used(node[3]), builder.broadcast(ids, {x.shape()[0], tokens})},
      {{"interleaved", node.integer("interleaved", 0)},
       {"num_heads", heads != 0 ? heads : x.shape().back() / (2 * half)},
       {"rotary_embedding_dim", turned}})};
}

}  // namespace

Rules microsoft_rules() {
  return {{"SimplifiedLayerNormalization", simplified_layer_norm},
          {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
          {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_norm},
          {"com.microsoft.Gelu", gelu_form},
          {"com.microsoft.BiasGelu", gelu_form},
          {"com.microsoft.FastGelu", gelu_form},
          {"com.microsoft.QuickGelu", quick_gelu},
          {"com.microsoft.BiasSplitGelu", bias_split_gelu},
          {"com.microsoft.RotaryEmbedding", microsoft_rotary}};
}

}  // namespace wgk::graph
