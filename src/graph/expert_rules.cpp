// Mixtures of experts. Each token has a slot for each expert that it chooses, and only slots are
// computed.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/matrix.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

/// [slots, outputs] as float32, for weights of [experts, outputs, depth] and the bias at that
/// input.
Term slot_products(NodeView& node, const Ref& a, Matrix matrix, std::size_t bias,
                   const Ref& chosen) {
  Builder& builder = node.builder;
  const Shape& shape = matrix.w.shape();
  const std::int64_t depth = a.shape()[1];
  if (shape.size() != 3 || shape[2] * 8 != depth * (matrix.bits == 0 ? 8 : matrix.bits) ||
      (node.has(bias) && node[bias].shape() != Shape{shape[0], shape[1]})) {
    fail(ErrorCode::invalid_argument, "weights of {}, or their bias, do not suit rows of {}",
         to_string(shape), depth);
  }
  matrix.rows = shape[0] * shape[1];
  matrix.depth = depth;
  const Term y = Term(builder, node.has(bias) ? builder.call("Gather", {node[bias], chosen}, {})
                                              : builder.scalar(0, DType::float32))
                     .to(DType::float32)
                     .broadcast({chosen.shape()[0], shape[1]});
  return {builder, y.view.count() == 0 || matrix.w.view.count() == 0
                       ? Ref(y)
                       : add_grouped_products(builder, y, a, matrix, shape[0], chosen)};
}

Refs grouped_matmul(NodeView& node) {
  if (node[0].rank() != 2 || node[1].rank() != 3 || node[2].rank() != 2 ||
      node[2].shape()[0] != node[0].shape()[0]) {
    fail(ErrorCode::invalid_argument,
         "it needs a matrix, a stack of them, and groups for each row");
  }
  const Ref w = node.integer("transB", 0) != 0 ? node[1] : node.builder.transpose(node[1]);
  const Term chosen = node.term(2).reshaped({node[2].view.count()}).checked_below(w.shape()[0]);
  return {slot_products(node, node[0], {w}, 3, chosen)
              .to(node[0].dtype())
              .reshaped({node[2].shape()[0], node[2].shape()[1], w.shape()[1]})};
}

/// The weights of fc1, fc2 or fc3 of QMoE, by a `layer` from 0.
Matrix expert_codes(NodeView& node, std::size_t layer, std::int64_t bits) {
  const std::size_t zeros = 11 + layer;
  Matrix matrix{node[2 + 3 * layer], node[3 + 3 * layer], node.has(zeros) ? node[zeros] : Ref()};
  const Shape& shape = matrix.w.shape();
  const Shape& scales = matrix.scales.shape();
  if ((bits != 2 && bits != 4 && bits != 8) || matrix.w.dtype() != DType::uint8 ||
      shape.size() != 3 || shape[2] % 4 != 0 || matrix.w.view.count() == 0) {
    fail(ErrorCode::unsupported, "wgk has experts of 2, 4 or 8 bits, whose rows fill 32-bit words");
  }
  matrix.bits = bits;
  matrix.depth = shape[2] * 8 / bits;
  const std::int64_t blocks = scales.size() == 3 ? std::max<std::int64_t>(scales[2], 1) : 1;
  const std::int64_t stated = node.integer("block_size", 0);
  matrix.block = blocks == 1
                     ? static_cast<std::int64_t>(
                           std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(matrix.depth, 16)))
                     : std::max<std::int64_t>(stated > 0 ? stated : matrix.depth / blocks, 1);
  matrix.are_zeros_packed = matrix.zeros.rank() == 3;
  const std::int64_t per = 8 / bits;
  const Shape zero_bytes = matrix.are_zeros_packed
                               ? Shape{shape[0], shape[1], (blocks + per - 1) / per}
                               : Shape{shape[0], (shape[1] + per - 1) / per};
  if (matrix.scales.view.count() != shape[0] * shape[1] * matrix.blocks() ||
      (matrix.zeros &&
       (matrix.zeros.shape() != zero_bytes || matrix.zeros.dtype() != DType::uint8))) {
    fail(ErrorCode::invalid_argument, "the scales or zero points do not suit weights of {}",
         to_string(shape));
  }
  // Those of whole rows are packed across the rows.
  if (matrix.zeros && !matrix.are_zeros_packed) {
    Ints worths;
    for (std::int64_t shift = 0; shift < 8; shift += bits) {
      worths.push_back(std::int64_t{1} << shift);
    }
    const Term bytes = Term(node.builder, matrix.zeros).reshaped({shape[0], zero_bytes[1], 1});
    matrix.zeros = (bytes / node.builder.integers(worths, {per}, DType::uint8))("BitwiseAnd",
                                                                                (1 << bits) - 1.0)
                       .reshaped({shape[0], zero_bytes[1] * per})
                       .sliced(1, 0, shape[1]);
  }
  return matrix;
}

/// `first` and `third` are what fc1 and fc3 give.
Term expert_activation(NodeView& node, Term first, Ref third) {
  Builder& builder = node.builder;
  const std::string name = node.text("activation_type", "relu");
  const std::int64_t fusion = node.integer("swiglu_fusion", 0);
  const double alpha = node.real("activation_alpha", 1);
  const double beta = node.real("activation_beta", 0);
  const double limit = node.real("swiglu_limit", HUGE_VAL);
  const bool limits_late = node.integer("swiglu_limit_after_activation", 0) != 0;
  if ((name == "swiglu" || name == "geglu") && !third) {
    const std::int64_t half = first.shape()[1] / 2;
    if (fusion != 1 && fusion != 2) {
      fail(ErrorCode::invalid_argument, "{} needs fc3, or a swiglu_fusion of 1 or 2", name);
    }
    third = first.sliced(1, fusion == 1 ? 1 : half, half, fusion == 1 ? 2 : 1);
    first = first.sliced(1, 0, half, fusion == 1 ? 2 : 1);
  }
  if (name == "swiglu") {
    const Term gate(builder, builder.map("Swish", {limits_late ? first : first("Min", limit)},
                                         {{"alpha", alpha}}));
    return (limits_late ? gate("Min", limit) : gate) *
           (Term(builder, third)("Min", limit)("Max", -limit) + beta);
  }
  if (name == "gelu" || name == "geglu") {
    first = Term(builder, builder.map("Gelu", {first}, {{"approximate", "tanh"}}));
  } else if (name == "relu" || name == "relu2" || name == "silu") {
    first = first(name == "silu" ? "Swish" : "Relu");
    first = name == "relu2" ? first * first : first;
  } else if (name != "identity") {
    fail(ErrorCode::invalid_argument, "activation_type cannot be {:.40?}", name);
  }
  return third ? first * third : first;
}

Refs mixture_of_experts(NodeView& node) {
  constexpr std::size_t router_weights = 14;
  Builder& builder = node.builder;
  const bool is_quantised = node.node.op == "QMoE";
  const std::size_t per_layer = is_quantised ? 3 : 2;
  if (node.integer("use_sparse_mixer", 0) != 0 || node.text("quant_type", "int") != "int" ||
      node.integer("weights_prepacked", 0) > 0) {
    fail(ErrorCode::unsupported,
         "use_sparse_mixer, weights_prepacked and quantised floats are not supported");
  }
  node.integer("accuracy_level", 0);
  const Shape& routes = node[1].shape();
  const std::int64_t k = node.integer("k", 1);
  if (node[0].rank() < 2 || routes.size() != 2 || k < 1 || k > routes[1] ||
      (node.has(router_weights) && node[router_weights].shape() != routes)) {
    fail(ErrorCode::invalid_argument, "cannot route {} to {} experts by {}",
         to_string(node[0].shape()), k, to_string(routes));
  }
  const std::int64_t tokens = routes[0];
  const std::int64_t hidden = node[0].shape().back();
  const Refs best =
      builder.call(builder.packages().get("ai.onnx", "TopK"), {node.term(1).widened()}, {{"k", k}});
  const Ref chosen = Term(builder, best[1]).to(DType::int32).reshaped({tokens * k});

  const bool normalises = node.integer("normalize_routing_weights", 0) != 0;
  const Term shares(builder,
                    node.has(router_weights)
                        ? node.term(router_weights).widened()
                        : builder.call("Softmax", {node.term(1).widened()}, {{"axis", 1}}));
  Term share(builder, builder.call("GatherElements", {shares, builder.reshape(chosen, {tokens, k})},
                                   {{"axis", 1}}));
  if (normalises) {
    const Term total = share.reduced("ReduceSum", {1});
    share = (share / total).where(total("Equal", 0.0)("Not"), 0.0);
  }

  const std::int64_t bits = node.integer("expert_weight_bits", 4);
  Ints layer_bits;
  for (const char* name :
       {"fc1_expert_weight_bits", "fc2_expert_weight_bits", "fc3_expert_weight_bits"}) {
    layer_bits.push_back(node.integer(name, bits));
  }
  const auto layer = [&](std::size_t index, const Ref& rows) {
    const Ref& w = node[2 + per_layer * index];
    if (w.rank() != 3 || w.shape()[0] != routes[1]) {
      fail(ErrorCode::invalid_argument, "weights of {} are not those of {} experts",
           to_string(w.shape()), routes[1]);
    }
    return slot_products(node, rows,
                         is_quantised ? expert_codes(node, index, layer_bits[index]) : Matrix{w},
                         1 + per_layer * (index + 1), chosen);
  };
  const Ref x = node.term(0).reshaped({tokens, hidden});
  const Term inner =
      expert_activation(node, layer(0, x), node.has(2 + 2 * per_layer) ? layer(2, x) : Ref());
  return {
      Term(builder, builder.product(share.reshaped({tokens, 1, k}),
                                    layer(1, inner).reshaped({tokens, k, hidden}), node[0].dtype()))
          .reshaped(node[0].shape())};
}

}  // namespace

Rules expert_rules() {
  return {{"GroupedMatMul", grouped_matmul},
          {"com.microsoft.MoE", mixture_of_experts},
          {"com.microsoft.QMoE", mixture_of_experts}};
}

}  // namespace wgk::graph
