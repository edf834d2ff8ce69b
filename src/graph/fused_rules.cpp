// What ONNX Runtime's optimiser fuses, and its quantiser then rewrites, taken apart again.

#include "core/fail.hpp"
#include "graph/codes.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Ref optional_input(NodeView& node, std::size_t input) {
  return node.has(input) ? node[input] : Ref();
}

Term with_bias(NodeView& node, const Ref& x, std::size_t input) {
  const Term term(node.builder, x);
  return node.has(input) ? term + node[input] : term;
}

Refs fused_matmul(NodeView& node) {
  Builder& builder = node.builder;
  Refs factors;
  for (const std::string name : {"A", "B"}) {
    Term x = node.term(factors.size());
    x = node.integer("transBatch" + name, 0) != 0 && x.rank() > 2 ? x.moved(0, x.rank() - 2) : x;
    factors.push_back(node.integer("trans" + name, 0) != 0 && x.rank() > 1 ? builder.transpose(x)
                                                                           : x);
  }
  // The sums are scaled before they are rounded to 16 bits.
  const Term y(builder, factors[0].rank() > 1 && factors[1].rank() > 1 && is_real(node[0].dtype())
                            ? builder.product(factors[0], factors[1], DType::float32)
                            : apply_operator(builder, "MatMul", factors)[0]);
  const double alpha = node.real("alpha", 1);
  return {(alpha == 1 ? y : y * alpha).to(node[0].dtype())};
}

Refs fused_gemm(NodeView& node) {
  constexpr std::string_view prefix = "activation_";
  const std::string activation = node.text("activation", "");
  Values own;
  Values of_activation;
  for (const auto& [name, value] : node.other_attributes()) {
    const bool is_own = !name.starts_with(prefix);
    (is_own ? own : of_activation).emplace(name.substr(is_own ? 0 : prefix.size()), value);
  }
  const Refs y = apply_operator(node.builder, "Gemm", node.inputs, own);
  return activation.empty() ? y : Refs{node.builder.map(activation, y, of_activation)};
}

Refs gemm_fast_gelu(NodeView& node) {
  const Ref product = apply_operator(node.builder, "MatMul", {node[0], node[1]})[0];
  return apply_operator(node.builder, "com.microsoft.FastGelu", {product, optional_input(node, 2)});
}

Refs bias_add(NodeView& node) { return {node.term(0) + node[1] + node[2]}; }

Refs bias_dropout(NodeView& node) {
  if (node.has(4) && node.number(4) != 0) {
    fail(ErrorCode::unsupported, "training mode is not supported");
  }
  node.integer("seed", 0);
  return {with_bias(node, node.term(0) + node[1], 2),
          node.builder.broadcast(node.builder.scalar(1, DType::boolean), node[0].shape())};
}

// The bias has fewer rows. Either each is repeated, or all are in turn.
Refs bias_softmax(NodeView& node) {
  const Shape& shape = node[0].shape();
  const auto axis =
      static_cast<std::ptrdiff_t>(checked_axis(node.integer("axis", 1), shape.size()));
  const bool repeats_each = node.integer("is_inner_broadcast") != 0;
  if (node[0].view.count() == 0) {
    return {node[0]};
  }
  const std::int64_t width = element_count({shape.begin() + axis, shape.end()});
  const std::int64_t rows = std::max<std::int64_t>(node[1].view.count() / width, 1);
  const std::int64_t repeats = node[0].view.count() / width / rows;
  const Term sum =
      repeats_each
          ? node.term(0).reshaped({rows, repeats, width}) + node.term(1).reshaped({rows, 1, width})
          : node.term(0).reshaped({repeats, rows, width}) + node.term(1).reshaped({rows, width});
  return {node.builder.reshape(apply_operator(node.builder, "Softmax", {sum})[0], shape)};
}

// In QEmbedLayerNormalization the five weights are bytes, whose scales and zero points follow.
Refs embed_layer_norm(NodeView& node) {
  enum : std::size_t {
    ids,
    segment_ids,
    words,
    positions,
    segments,
    gain,
    bias,
    mask,
    position_ids
  };
  Builder& builder = node.builder;
  const bool is_quantised = node.node.op.starts_with('Q');
  const auto weight = [&](std::size_t input, const Ref& rows) {
    const Ref x = rows ? apply_operator(builder, "Gather", {node[input], rows})[0] : node[input];
    return is_quantised ? dequantised(builder, {x, node[input + 6], node[input + 11]})
                        : Term(builder, x);
  };
  if (node[ids].rank() != 2) {
    fail(ErrorCode::invalid_argument, "input_ids must be a matrix");
  }
  const Ref places = !is_quantised && node.has(position_ids)
                         ? node[position_ids]
                         : iota(builder, node[ids].shape()[1], DType::int32);
  Term sum = weight(words, node[ids]) + weight(positions, places);
  sum = node.has(segment_ids) ? sum + weight(segments, node[segment_ids]) : sum;
  node.integer("mask_index_type", 0);
  const Ref zero = builder.scalar(0, DType::int32);
  const Term lengths =
      node.has(mask) ? node.term(mask)("Equal", 1.0).to(DType::int32).reduced("ReduceSum", {1})
                     : Term(builder, zero).broadcast({node[ids].shape()[0]});
  return {builder.call("LayerNormalization", {sum, weight(gain, {}), weight(bias, {})},
                       {{"epsilon", node.real("epsilon", 1e-12)}}),
          lengths.reshaped({node[ids].shape()[0]}), sum};
}

/// A mask_index of Attention, in a form that MultiHeadAttention takes.
Ref key_marks(Term mask, std::int64_t batch, std::int64_t queries, std::int64_t keys) {
  const Shape shape = mask.shape();
  if (shape == Shape{2 * batch}) {
    const Term places = iota(mask.builder(), keys, mask.dtype());
    mask = mask.reshaped({2, batch, 1});
    return places("Less", mask.sliced(0, 0, 1))("And",
                                                places("GreaterOrEqual", mask.sliced(0, 1, 1)))
        .to(DType::int32)
        .reshaped({batch, keys});
  }
  if (shape.size() == 4 && shape[2] >= keys && shape[3] >= keys) {
    return mask.sliced(2, keys - queries, queries)
        .sliced(3, 0, keys)
        .reshaped({batch, queries, keys});
  }
  return shape.size() == 2 ? mask.broadcast({batch, keys}) : mask;
}

/// Attention and QAttention, from the projection of the input on.
Refs attend_to_projection(NodeView& node, const Term& all, std::size_t mask, std::size_t past,
                          const Ref& score_bias) {
  Builder& builder = node.builder;
  if (node.integer("do_rotary", 0) != 0 || node.integer("past_present_share_buffer", 0) != 0) {
    fail(ErrorCode::unsupported, "do_rotary and past_present_share_buffer are not supported");
  }
  node.integer("rotary_embedding_dim", 0);
  if (all.rank() != 3 ||
      (node.has(past) && (node[past].rank() != 5 || node[past].shape()[0] != 2))) {
    fail(ErrorCode::invalid_argument,
         "the input needs rank 3, and a past rank 5 with keys and values");
  }
  const auto [batch, tokens, width] = std::tuple(all.shape()[0], all.shape()[1], all.shape()[2]);
  const Ints sizes = node.list("qkv_hidden_sizes").value_or(Ints(3, width / 3));
  Refs inputs = apply_operator(
      builder, "Split", {all, builder.integers(sizes, {std::ssize(sizes)})}, {{"axis", 2}}, 3);
  const std::int64_t keys = tokens + (node.has(past) ? node[past].shape()[3] : 0);
  inputs.insert(
      inputs.end(),
      {{}, node.has(mask) ? key_marks(node.term(mask), batch, tokens, keys) : Ref(), score_bias});
  for (std::int64_t half = 0; half < 2 && node.has(past); ++half) {
    const Shape& shape = node[past].shape();
    inputs.push_back(node.term(past).sliced(0, half, 1).reshaped({shape.begin() + 1, shape.end()}));
  }
  const Refs made = apply_operator(builder, "com.microsoft.MultiHeadAttention", inputs,
                                   node.other_attributes(), 3);
  if (!node.wants(1)) {
    return {made[0]};
  }
  Shape present = made[1].shape();
  present.insert(present.begin(), 2);
  return {made[0], builder.reshape(builder.concat({made[1], made[2]}, 0), present)};
}

Refs projected_attention(NodeView& node) {
  const Ref product = apply_operator(node.builder, "MatMul", {node[0], node[1]})[0];
  return attend_to_projection(node, with_bias(node, product, 2), 3, 4, optional_input(node, 5));
}

Refs quantised_attention(NodeView& node) {
  const Ref all = apply_operator(node.builder, "com.microsoft.MatMulIntegerToFloat",
                                 {node[0], node[1], node[3], node[4], optional_input(node, 6),
                                  optional_input(node, 7), node[2]})[0];
  return attend_to_projection(node, {node.builder, all}, 5, 8, {});
}

}  // namespace

Rules fused_rules() {
  return {{"com.microsoft.Attention", projected_attention},
          {"com.microsoft.BiasAdd", bias_add},
          {"com.microsoft.BiasDropout", bias_dropout},
          {"com.microsoft.BiasSoftmax", bias_softmax},
          {"com.microsoft.EmbedLayerNormalization", embed_layer_norm},
          {"com.microsoft.FusedGemm", fused_gemm},
          {"com.microsoft.FusedMatMul", fused_matmul},
          {"com.microsoft.GemmFastGelu", gemm_fast_gelu},
          {"com.microsoft.QAttention", quantised_attention},
          {"com.microsoft.QEmbedLayerNormalization", embed_layer_norm},
          {"com.microsoft.TransposeMatMul", fused_matmul}};
}

}  // namespace wgk::graph
