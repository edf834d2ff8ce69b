#include "decoder/context_length.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/fail.hpp"
#include "graph/host.hpp"

namespace wgk::decoder {
namespace {

/// The values that are the length of the mask, or the last of the positions.
std::set<graph::ValueId> lengths_in(const graph::Graph& graph) {
  std::set<graph::ValueId> masks;
  std::set<graph::ValueId> sources;
  std::set<graph::ValueId> lengths;
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    if (const std::string& name = graph.inputs[index].name;
        name == "attention_mask" || name == "position_ids") {
      (name == "position_ids" ? sources : masks).insert(graph.input_ids[index]);
    }
  }
  for (const graph::Node& node : graph.nodes) {
    const graph::ValueId input = input_of(node, 0);
    if ((node.op == "Shape" && masks.contains(input)) ||
        (node.op == "Cast" && sources.contains(input))) {
      sources.insert(node.outputs.begin(), node.outputs.end());
    } else if ((node.op == "Gather" || node.op == "ReduceMax") && sources.contains(input)) {
      lengths.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return lengths;
}

/// 0 unless it is one integer.
std::int64_t number_in(const graph::ConstantPtr& constant) {
  std::int64_t number = 0;
  if (constant && !constant->read && element_count(constant->type.shape) == 1 &&
      (constant->type.dtype == DType::int64 || constant->type.dtype == DType::int32)) {
    std::memcpy(&number, constant->bytes.data(), constant->bytes.size());
  }
  return number;
}

}  // namespace

std::int64_t settle_context(graph::Editor& edit, std::int64_t most,
                            std::optional<std::int64_t> asked) {
  most = most > 0 ? most : INT64_MAX;
  const std::set<graph::ValueId> lengths = lengths_in(edit.graph);
  for (graph::Node& node : edit.graph.nodes) {
    const std::size_t angles = node.op == "GroupQueryAttention" ? 7
                               : node.op == "RotaryEmbedding"   ? 2
                                                                : SIZE_MAX;
    if (const auto table = edit.weight(input_of(node, angles));
        table && table->type.shape.size() == 2) {
      most = std::min(most, table->type.shape[0]);
    }
    if (node.op.starts_with("Greater") && lengths.contains(input_of(node, 0))) {
      // A test against 1 only tells a prompt from a step.
      if (const std::int64_t bound = number_in(edit.weight(input_of(node, 1))); bound > 1) {
        most = std::min(most, bound);
        node.op = "Identity";
        node.inputs = {edit.value(node.name, graph::from_integers({DType::boolean, {}}, {0}))};
      }
    }
  }
  if (asked > most) {
    fail(ErrorCode::limit_exceeded, "it has positions for {} tokens, not for a context of {}", most,
         *asked);
  }
  return asked.value_or(std::min(default_context, most));
}

}  // namespace wgk::decoder
