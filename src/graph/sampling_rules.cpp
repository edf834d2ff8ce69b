// The end of a step of generation. Without their other inputs, both give every token's logits.

#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

/// Of [batch, tokens, width], and the index of the last token that is no padding.
Refs last_token(NodeView& node) {
  return {node.has(1) ? node.builder.call("Gather", {node[0], node[1]}, {{"axis", 1}}) : node[0]};
}

Refs sample(NodeView& node) {
  enum Input : std::size_t { scores, settings, top_k, random, positions, seen };
  constexpr std::int64_t penalty_at = 3;
  Builder& builder = node.builder;
  Ref logits = builder.cast(node[scores], DType::float32);
  if (logits.rank() != 3) {
    fail(ErrorCode::invalid_argument, "the logits have shape {}", to_string(logits.shape()));
  }
  if (!node.has(settings)) {
    return {logits};
  }
  logits = builder.reshape(logits, {logits.shape()[0], logits.shape()[2]});
  if (node.has(seen)) {
    const Ref penalty =
        builder.slice(builder.reshape(node[settings], {penalty_at + 1}), 0, penalty_at, 1);
    const Ref lowered = builder.map(
        "Where", {builder.map("Less", {logits, builder.scalar(0, DType::float32)}),
                  builder.map("Mul", {logits, penalty}), builder.map("Div", {logits, penalty})});
    logits = builder.map("Where", {node[seen], lowered, logits});
  }
  Ref ids = builder.nothing(DType::uint32);
  if (const std::int64_t k = node.number(top_k); k > 0 && k < logits.shape()[1]) {
    const Refs best = builder.call(builder.packages().get("ai.onnx", "TopK"), {logits}, {{"k", k}});
    const Op* widened = made_by(best[1], "Cast");
    logits = best[0];
    ids = widened != nullptr ? widened->inputs[0] : builder.cast(best[1], DType::uint32);
  }
  return {builder.call(builder.packages().get("wgk", "Draw"),
                       {logits, ids, node[settings], node[random], node[positions],
                        node.has(seen) ? node[seen] : builder.nothing(DType::boolean)},
                       {})[0]};
}

}  // namespace

Rules sampling_rules() {
  return {{"wgk.decoder.Last", last_token}, {"wgk.decoder.Sample", sample}};
}

}  // namespace wgk::graph
