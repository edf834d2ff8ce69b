// Attention, spelt out. The builder fuses it, so the scores are stored only if they are an output.

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

enum Input : std::size_t { query, key, value, mask, past_key, past_value, lengths };

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

/// As [batch, heads, sequence, depth].
Ref with_heads(NodeView& node, Input input, const char* attribute) {
  const Ref& x = node[input];
  const std::int64_t heads = node.integer(attribute, 0);
  if (x.rank() == 4 && node[query].rank() == 4) {
    return x;
  }
  if (x.rank() != 3 || node[query].rank() != 3 || heads < 1) {
    fail(ErrorCode::invalid_argument, "shape {} needs rank 4, or rank 3 and {}, as Q has",
         to_string(x.shape()), attribute);
  }
  const Shape& shape = x.shape();
  return node.builder.transpose(
      node.builder.reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

Ref positions(Builder& builder, const Shape& shape) {
  return builder.integers(counting(element_count(shape)), shape, DType::int32);
}

/// The scores, [batch, heads, queries, keys], with the mask and with every key that is out of reach
/// at -inf.
Ref masked(NodeView& node, Ref scores) {
  Builder& builder = node.builder;
  const Shape shape = scores.shape();
  const auto integer = [&](std::int64_t number) {
    return builder.scalar(static_cast<double>(std::min<std::int64_t>(number, INT32_MAX / 2)),
                          DType::int32);
  };
  const auto allow = [&](const Ref& allowed) {
    scores =
        builder.map("Where", {allowed, scores, builder.scalar(minus_infinity, DType::float32)});
  };
  const auto allow_keys = [&](std::string_view comparison, const Ref& bound) {
    allow(
        builder.map(comparison, {builder.broadcast(positions(builder, {shape[3]}), shape), bound}));
  };

  if (node.has(mask)) {
    Ref given = node[mask];
    const bool is_logical = given.dtype() == DType::boolean;
    given = is_logical ? given : builder.cast(given, DType::float32);
    // A short mask is padded, except that in opset 23 a length of 1 broadcasts.
    if (Shape rest = given.shape();
        !rest.empty() && rest.back() < shape[3] && (rest.back() != 1 || node.node.opset > 23)) {
      rest.back() = shape[3] - rest.back();
      given = builder.concat(
          {given,
           builder.broadcast(builder.scalar(is_logical ? 0 : minus_infinity, given.dtype()), rest)},
          rest.size() - 1);
    }
    given = builder.broadcast(given, shape);
    if (is_logical) {
      allow(given);
    } else {
      scores = builder.map("Add", {scores, given});
    }
  }

  // Each query's own position, and the last key that it may see.
  Ref offset = integer(node.has(past_key) ? node[past_key].shape().at(2) : 0);
  Ref last;
  if (node.has(lengths)) {
    const Ref length =
        builder.reshape(builder.cast(node[lengths], DType::int32), {shape[0], 1, 1, 1});
    offset = builder.map("Sub", {length, integer(shape[2])});
    last = builder.map("Sub", {length, integer(1)});
  }
  const Ref own = builder.map("Add", {positions(builder, {shape[2], 1}), offset});
  const std::int64_t left = node.integer("left_window_size", -1);
  const std::int64_t window = node.integer("right_window_size", -1);
  if (const std::int64_t right = node.integer("is_causal", 0) != 0 ? 0 : window; right >= 0) {
    const Ref edge = builder.map("Add", {own, integer(right)});
    last = last ? builder.map("Min", {last, edge}) : edge;
  }
  if (last) {
    allow_keys("LessOrEqual", last);
  }
  if (left >= 0) {
    allow_keys("GreaterOrEqual", builder.map("Sub", {own, integer(left)}));
  }
  return scores;
}

Refs attention(NodeView& node) {
  Builder& builder = node.builder;
  const Ref q = with_heads(node, query, "q_num_heads");
  Ref k = with_heads(node, key, "kv_num_heads");
  Ref v = with_heads(node, value, "kv_num_heads");
  if (node.has(past_key) || node.has(past_value)) {
    k = builder.concat({node[past_key], k}, 2);
    v = builder.concat({node[past_value], v}, 2);
  }
  const auto [batch, heads, queries, depth] =
      std::tuple(q.shape()[0], q.shape()[1], q.shape()[2], q.shape()[3]);
  const std::int64_t groups = k.shape()[1];
  const std::int64_t keys = k.shape()[2];
  if (groups == 0 || heads % groups != 0 || !is_real(q.dtype()) || !is_real(v.dtype())) {
    fail(ErrorCode::invalid_argument,
         "Q is {} {} and K is {}: they need floats, and K's heads must divide Q's",
         type_name(q.dtype()), to_string(q.shape()), to_string(k.shape()));
  }
  const auto grouped = [&](const Ref& x, std::int64_t members) {
    return builder.reshape(x, {batch, groups, members, x.shape()[2], x.shape()[3]});
  };
  const auto real = [&](double number) { return builder.scalar(number, DType::float32); };

  const Ref dots =
      builder.product(grouped(q, heads / groups), builder.transpose(grouped(k, 1)), DType::float32);
  const Ref scaled =
      builder.map("Mul", {builder.reshape(dots, {batch, heads, queries, keys}),
                          real(node.real("scale", 1 / std::sqrt(static_cast<double>(depth))))});
  Ref capped = scaled;
  if (const double cap = node.real("softcap", 0); cap > 0) {
    capped = builder.map(
        "Mul", {builder.map("Tanh", {builder.map("Div", {scaled, real(cap)})}), real(cap)});
  }
  const Ref scores = masked(node, capped);
  node.integer("softmax_precision", 0);  // It is float32 whatever this says.
  const Ref raw = builder.call("Softmax", {scores}, {{"axis", 3}});
  const Ref peaks = builder.call("ReduceMax", {scores}, {{"axes", Ints{3}}, {"keepdims", 1}});
  const Ref weights =
      builder.map("Where", {builder.map("Equal", {peaks, real(minus_infinity)}), real(0), raw});

  Ref y = builder.product(grouped(builder.cast(weights, v.dtype()), heads / groups), grouped(v, 1),
                          v.dtype());
  y = builder.reshape(builder.cast(y, q.dtype()), {batch, heads, queries, v.shape()[3]});
  if (node[query].rank() == 3) {
    y = builder.reshape(builder.transpose(y, {0, 2, 1, 3}), {batch, queries, heads * v.shape()[3]});
  }
  const Refs stages{scaled, capped, scores, weights};
  return {
      y, k, v,
      builder.cast(stages[checked_axis(node.integer("qk_matmul_output_mode", 0), stages.size())],
                   q.dtype())};
}

/// What MultiHeadAttention adds to the scores of keys that are padding.
Ref padding_bias(NodeView& node, const Ref& given, const Shape& scores) {
  Builder& builder = node.builder;
  if (given.rank() == 1 && given.shape()[0] != scores[0]) {
    fail(ErrorCode::unsupported, "a key_padding_mask of rank 1 must hold one length a member");
  }
  const Ref marks = builder.reshape(
      given, {scores[0], 1, given.rank() == 3 ? scores[2] : 1, given.rank() == 1 ? 1 : scores[3]});
  const Ref bound =
      given.rank() == 1 ? positions(builder, {scores[3]}) : builder.scalar(0, DType::int32);
  return builder.map("Where",
                     {builder.map("Greater", {marks, bound}), builder.scalar(0, DType::float32),
                      builder.scalar(node.real("mask_filter_value", -10000), DType::float32)});
}

// ONNX's Attention does the work, once the inputs are in its form.
Refs multi_head_attention(NodeView& node) {
  enum : std::size_t { bias = 3, padding, score_bias, old_key, old_value, shared_cache };
  Builder& builder = node.builder;
  const std::int64_t heads = node.integer("num_heads");
  if (node.inputs.size() > shared_cache || heads < 1) {
    fail(ErrorCode::unsupported,
         "it needs heads, and takes no past_sequence_length or cache_indirection");
  }
  Refs qkv;
  for (std::int64_t input = 0, used = 0; input < 3; ++input) {
    // Packed ones have an axis of 3, or of 2 for k and v, before the last.
    const std::int64_t packed = node.has(key) ? key : query;
    const std::int64_t source = node.has(input) ? input : packed;
    Ref x = node[source];
    if (x.rank() == 5 && input - source < x.shape()[3]) {
      x = builder.slice(x, 3, input - source, 1);
      x = builder.reshape(x, {x.shape()[0], x.shape()[1], x.shape()[2] * x.shape()[4]});
    } else if (source != input) {
      fail(ErrorCode::invalid_argument, "input {} is missing", input);
    }
    if (x.rank() == 3) {
      const Shape shape = x.shape();
      if (node.has(bias) && node[bias].rank() == 1 && used + shape[2] <= node[bias].shape()[0]) {
        x = builder.map("Add", {x, builder.slice(node[bias], 0, used, shape[2])});
      } else if (node.has(bias)) {
        fail(ErrorCode::invalid_argument, "the bias has shape {}", to_string(node[bias].shape()));
      }
      used += shape[2];
      x = builder.transpose(builder.reshape(x, {shape[0], shape[1], heads, shape[2] / heads}),
                            {0, 2, 1, 3});
    }
    if (x.rank() != 4) {
      fail(ErrorCode::invalid_argument, "input {} has shape {}", input, to_string(x.shape()));
    }
    qkv.push_back(x);
  }
  const Shape shape = qkv[query].shape();
  const std::int64_t past =
      node.has(old_key) && node[old_key].rank() == 4 ? node[old_key].shape()[2] : 0;
  Ref added = node.has(score_bias) ? builder.cast(node[score_bias], DType::float32) : Ref();
  if (node.has(padding)) {
    const Ref more =
        padding_bias(node, node[padding], {shape[0], heads, shape[2], past + qkv[key].shape()[2]});
    added = added ? builder.map("Add", {added, more}) : more;
  }
  node.real("mask_filter_value", 0);
  Node plain{.opset = 23, .attributes = {{"is_causal", node.integer("unidirectional", 0)}}};
  if (const double scale = node.real("scale", 0); scale != 0) {
    plain.attributes["scale"] = scale;
  }
  qkv.insert(qkv.end(), {added, node.has(old_key) ? node[old_key] : Ref(),
                         node.has(old_value) ? node[old_value] : Ref()});
  NodeView view(builder, plain, qkv);
  const Refs outputs = attention(view);
  return {builder.reshape(builder.transpose(outputs[0], {0, 2, 1, 3}),
                          {shape[0], shape[2], heads * outputs[0].shape()[3]}),
          outputs[1], outputs[2]};
}

// PyTorch's exporter gives one row of angles or positions to the whole batch.
Refs rotary_embedding(NodeView& node) {
  Refs inputs = node.inputs;
  for (std::size_t input = node.has(3) ? 3 : 1; input <= (node.has(3) ? 3 : 2); ++input) {
    Shape shape = node[input].shape();
    if (shape.size() > 1 && shape[0] == 1 && node[0].rank() > 0) {
      shape[0] = node[0].shape()[0];
      inputs[input] = node.builder.broadcast(node[input], shape);
    }
  }
  return call_package(node, inputs);
}

}  // namespace

Rules attention_rules() {
  return {{"Attention", attention},
          {"RotaryEmbedding", rotary_embedding},
          {"com.microsoft.MultiHeadAttention", multi_head_attention}};
}

}  // namespace wgk::graph
