// What Scan and FlexAttention do around the graphs that they hold.

#include <cmath>

#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Refs scan_length(NodeView& node) {
  std::int64_t length = 0;
  for (std::size_t input = 0; const std::int64_t axis : node.list("axes").value_or(Ints())) {
    const std::int64_t own = node[input].shape()[checked_axis(axis, node[input].rank())];
    if (input++ > 0 && own != length) {
      fail(ErrorCode::invalid_argument, "its inputs have lengths of {} and {}", length, own);
    }
    length = own;
  }
  return {node.builder.integers({length}, {})};
}

/// The rows, padded with zeros to the second input's length, and laid along an axis.
Refs scan_output(NodeView& node) {
  Builder& builder = node.builder;
  const std::size_t axis = checked_axis(node.integer("axis", 0), node[0].rank());
  const std::int64_t length = node.number(1);
  Shape lacking = node[0].shape();
  lacking[0] = length - lacking[0];
  const Ref zeros = builder.broadcast(builder.scalar(0, node[0].dtype()), lacking);
  const Term rows(builder, builder.concat({node[0], zeros}, 0));
  const bool is_backward = node.integer("backwards", 0) != 0 && length > 0;
  return {(is_backward ? rows.sliced(0, length - 1, length, -1) : rows).moved(0, axis)};
}

/// Each head of b serves a group of a's.
Term grouped_product(const Term& a, const Term& b) {
  if (a.rank() != 4 || b.rank() != 4 || b.shape()[1] == 0) {
    fail(ErrorCode::invalid_argument, "its inputs must have four axes, and heads");
  }
  const Shape& shape = b.shape();
  const std::int64_t group = a.shape()[1] / shape[1];
  return a.times(b.to(a.dtype())
                     .reshaped({shape[0], shape[1], 1, shape[2], shape[3]})
                     .broadcast({shape[0], shape[1], group, shape[2], shape[3]})
                     .reshaped({shape[0], a.shape()[1], shape[2], shape[3]}));
}

Refs flex_scores(NodeView& node) {
  const Term keys = node.term(1);
  const Term dots =
      grouped_product(node.term(0).widened(), keys.rank() == 4 ? keys.moved(2, 3) : keys);
  const Term scores = dots * node.real("scale", 1 / std::sqrt(node[0].shape()[3]));
  return {scores.to(node.type("softmax_precision", DType::float32))};
}

Refs flex_mix(NodeView& node) {
  return {grouped_product(node.term(0).widened(), node.term(1)).to(node[1].dtype())};
}

}  // namespace

Rules subgraph_rules() {
  return {{"wgk.decoder.FlexMix", flex_mix},
          {"wgk.decoder.FlexScores", flex_scores},
          {"wgk.decoder.ScanLength", scan_length},
          {"wgk.decoder.ScanOutput", scan_output}};
}

}  // namespace wgk::graph
