// GroupQueryAttention, on a cache that it copies and lengthens, or on one that it updates in place.

#include <cmath>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

namespace gqa {
enum Input : std::size_t {
  query,
  key,
  value,
  past_key,
  past_value,
  lengths,
  total,
  cosines,
  sines,
  position_ids,
  bias,
  head_sink,
  q_gain = 14,
  k_gain,
  query_lengths
};
}  // namespace gqa

void refuse_the_rest(NodeView& node) {
  for (std::size_t input = gqa::head_sink; input < node.inputs.size(); ++input) {
    if (node.has(input) && input != gqa::q_gain && input != gqa::k_gain) {
      fail(ErrorCode::unsupported,
           "head_sink, a quantised cache and query_seqlens are not supported");
    }
  }
  // It only allows a cache to forget what lies outside the window.
  node.integer("sliding_window_cache", 0);
  for (const char* name : {"smooth_softmax", "qk_output"}) {
    if (node.integer(name, 0) > 0) {
      fail(ErrorCode::unsupported, "the attribute {} is not supported", name);
    }
  }
  if (node.integer("causal", 1) != 1 || node.text("k_quant_type", "NONE") != "NONE" ||
      node.text("v_quant_type", "NONE") != "NONE") {
    fail(ErrorCode::unsupported, "only causal attention on a cache of floats is supported");
  }
}

struct Heads {
  explicit Heads(NodeView& node)
      : count(node.integer("num_heads")), groups(node.integer("kv_num_heads")) {
    refuse_the_rest(node);
    const Ref& q = node[gqa::query];
    if (q.rank() != 3 || count < 1 || groups < 1 || count > INT16_MAX || count % groups != 0) {
      fail(ErrorCode::invalid_argument, "the query needs rank 3, and its heads whole groups");
    }
    qkv = node.has(gqa::key) ? node.builder.concat({q, node[gqa::key], node[gqa::value]}, 2) : q;
    depth = qkv.shape()[2] / (count + 2 * groups);
  }

  std::int64_t count;
  std::int64_t groups;
  Ref qkv;
  std::int64_t depth = 0;
};

/// Two weights side by side, which every layer may share.
Ref side_by_side(Builder& builder, const Ref& left, const Ref& right) {
  const auto make = [&] { return Refs{builder.concat({left, right}, left.rank() - 1)}; };
  return left.is_whole() && right.is_whole() && left.op->constant && right.op->constant
             ? builder.once(fmt::format("pair {} {}", left.op->number, right.op->number), make)[0]
             : make()[0];
}

/// The kernel takes a token's angles from its place in the cache, so other places need a pass.
Ref rotated_by_ids(NodeView& node, const Heads& heads) {
  Builder& builder = node.builder;
  const std::int64_t width = (heads.count + heads.groups) * heads.depth;
  const Ref turned =
      builder.call("RotaryEmbedding",
                   {builder.slice(heads.qkv, 2, 0, width), node[gqa::cosines], node[gqa::sines],
                    node[gqa::position_ids]},
                   {{"num_heads", heads.count + heads.groups},
                    {"interleaved", node.integer("rotary_interleaved", 0)},
                    {"rotary_embedding_dim", 2 * node[gqa::cosines].shape().back()}});
  return builder.concat({turned, builder.slice(heads.qkv, 2, width, heads.groups * heads.depth)},
                        2);
}

Refs attend(NodeView& node, Heads heads, const Refs& cache, const Ref& positions, const Ref& bias) {
  Builder& builder = node.builder;
  const Ref none = builder.nothing(heads.qkv.dtype());
  Ref angles = none;
  const Ref gains = node.has(gqa::q_gain)
                        ? side_by_side(builder, builder.reshape(node[gqa::q_gain], {heads.depth}),
                                       builder.reshape(node[gqa::k_gain], {heads.depth}))
                        : none;
  if (node.integer("do_rotary", 0) != 0) {
    if (node[gqa::cosines].rank() != 2 || (node.has(gqa::position_ids) && node.has(gqa::q_gain))) {
      fail(ErrorCode::unsupported,
           "cos_cache must be a matrix, and position_ids excludes q_norm_weight");
    }
    if (node.has(gqa::position_ids)) {
      heads.qkv = rotated_by_ids(node, heads);
    } else {
      angles = side_by_side(builder, node[gqa::cosines], node[gqa::sines]);
    }
  }
  const double scale = node.real("scale", 0);
  const std::int64_t window = node.integer("local_window_size", -1);
  if (window == 0) {
    fail(ErrorCode::unsupported, "a local_window_size of 0 is not supported");
  }
  return builder.call(
      builder.packages().get("wgk", "CachedAttention"),
      {heads.qkv, cache[0], cache[1], positions, angles, gains, bias ? bias : none},
      {{"scale", scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(heads.depth))},
       {"softcap", node.real("softcap", 0)},
       {"window", std::max<std::int64_t>(window, 0)},
       {"interleaved", node.integer("rotary_interleaved", 0)},
       {"epsilon", node.real("qk_norm_epsilon", 1e-6)},
       {"stretches", cache[0].dtype() == DType::float16 && heads.qkv.dtype() != DType::float16},
       {"reach", node.number(gqa::total)}});
}

Refs group_query_attention(NodeView& node) {
  Builder& builder = node.builder;
  const Heads heads(node);
  const std::int64_t batch = heads.qkv.shape()[0];
  const std::int64_t tokens = heads.qkv.shape()[1];
  const std::int64_t total = node.number(gqa::total);
  const auto holds_total = [&](gqa::Input input, std::size_t axis) {
    return !node.has(input) || (axis < node[input].rank() && node[input].shape()[axis] >= total);
  };
  if (total < tokens || total > INT32_MAX / 2 || !holds_total(gqa::bias, 3) ||
      (!holds_total(gqa::cosines, 0) && !node.has(gqa::position_ids))) {
    fail(ErrorCode::invalid_argument,
         "a total length of {} is less than the {} new tokens, or more than cos_cache or the bias "
         "holds",
         total, tokens);
  }
  Refs cache;
  std::int64_t held = 0;
  for (const gqa::Input past : {gqa::past_key, gqa::past_value}) {
    held = node.has(past) && node[past].rank() == 4 ? node[past].shape()[2] : 0;
    const Ref room = builder.broadcast(
        builder.scalar(0, heads.qkv.dtype()),
        {batch, heads.groups, std::max<std::int64_t>(total - held, 0), heads.depth});
    cache.push_back(node.has(past) ? builder.concat({node[past], room}, 2) : room);
  }
  // A first prompt is padded on the right. Later, the lengths say where each member goes on, and
  // Gather refuses one that lies outside the past.
  const auto integer = [&](std::int64_t number) {
    return builder.integers({number}, {}, DType::int32);
  };
  Ref positions = builder.broadcast(integer(0), {batch});
  if (tokens != total) {
    const std::int64_t places = std::min(held, total - tokens) + 1;
    const Ref first =
        builder.map("Sub", {builder.reshape(node[gqa::lengths], {batch}), integer(tokens - 1)});
    const Ref checked =
        builder.map("Where", {builder.map("Less", {first, integer(0)}), integer(places), first});
    positions = builder.call(
        "Gather", {builder.integers(counting(places), {places}, DType::int32), checked}, {});
  } else if (node.has(gqa::position_ids) && node[gqa::position_ids].view.count() > 0) {
    // As in ONNX Runtime, only the first id of a first prompt counts.
    const Ref ids =
        builder.reshape(node[gqa::position_ids], {1, node[gqa::position_ids].view.count()});
    node.inputs[gqa::position_ids] = builder.broadcast(
        builder.map("Add",
                    {builder.slice(ids, 1, 0, 1), builder.integers(counting(tokens), {tokens})}),
        {batch, tokens});
  }
  return attend(node, heads, cache, positions, node.has(gqa::bias) ? node[gqa::bias] : Ref());
}

// Nothing is padding, so a bias that only masks padding is one number, which a softmax ignores.
Refs attend_in_place(NodeView& node) {
  if (node.has(gqa::bias) && !node[gqa::bias].is_literal()) {
    fail(ErrorCode::unsupported, "the attention's bias needs the exact length of the cache");
  }
  return attend(node, Heads(node), {node[gqa::past_key], node[gqa::past_value]}, node[gqa::lengths],
                {});
}

}  // namespace

// Attend has the inputs of GroupQueryAttention, but the cache for the past, the positions of the
// first tokens for the lengths, and a rough length for the total.
Rules cache_rules() {
  return {{"com.microsoft.GroupQueryAttention", group_query_attention},
          {"wgk.decoder.Attend", attend_in_place}};
}

}  // namespace wgk::graph
