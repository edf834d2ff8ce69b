// The merged node's output is sliced back into the old values, which costs nothing. The two halves
// of a gate take turns, so that one thread has both and the gate can be its epilogue.

#include <algorithm>
#include <set>

#include "graph/constants.hpp"
#include "graph/edit.hpp"
#include "plan/key.hpp"

namespace wgk::graph {
namespace {

struct Uses {
  explicit Uses(const Graph& graph) : readers(graph.names.size()) {
    for (const Node& node : graph.nodes) {
      for (const ValueId input : node.inputs) {
        if (input != absent) {
          ++readers[input];
        }
      }
      if (node.op == "Mul") {
        factors.insert(node.inputs.begin(), node.inputs.end());
      }
      if (node.kind != Node::Kind::compute) {
        turns.insert({node.target, static_cast<std::size_t>(&node - graph.nodes.data())});
      }
    }
  }

  std::vector<std::size_t> readers;  ///< By value.
  std::set<ValueId> factors;
  std::set<std::size_t> turns;  ///< The nodes at which a branch begins or ends.
};

std::int64_t rows_of(const Editor& edit, const Node& node) {
  return edit.weight(node.inputs[1])->type.shape[0];
}

/// Each weight of a projection has a row for each output. Empty for a node that must stay as it is.
std::string likeness(const Editor& edit, const Uses& uses, Node node) {
  constexpr std::size_t group_indices = 4;
  const std::string name = qualified_name(node);
  const ConstantPtr matrix = edit.weight(input_of(node, 1));
  if ((name != "com.microsoft.MatMulNBits" && name != "wgk.decoder.Project") || !matrix ||
      matrix->type.shape.empty() || input_of(node, group_indices) != absent ||
      node.outputs.size() != 1 || node.outputs[0] == absent) {
    return "";
  }
  const std::int64_t rows = rows_of(edit, node);
  if (const auto stated = node.attributes.extract("N"); stated && stated.mapped() != Value(rows)) {
    return "";
  }
  plan::KeyWriter key;
  key.add(name);
  key.add(node.inputs[0]);
  key.add(node.attributes);
  for (const ValueId input : std::span(node.inputs).subspan(1)) {
    const ConstantPtr weight = edit.weight(input);
    const std::int64_t count = weight ? element_count(weight->type.shape) : 0;
    if (input != absent &&
        (count == 0 || rows == 0 || count % rows != 0 || uses.readers[input] > 1)) {
      return "";
    }
    key.add(weight ? TensorType{weight->type.dtype, {count / rows}} : TensorType());
  }
  return key.take();
}

void add_merged(Editor& edit, const Uses& uses, const std::vector<Node>& siblings) {
  const bool is_gate =
      siblings.size() == 2 && rows_of(edit, siblings[0]) == rows_of(edit, siblings[1]) &&
      std::ranges::any_of(siblings,
                          [&](const Node& node) { return uses.factors.contains(node.outputs[0]); });
  Node merged = siblings.front();
  for (std::size_t input = 1; input < merged.inputs.size(); ++input) {
    if (merged.inputs[input] == absent) {
      continue;
    }
    std::vector<ConstantPtr> parts;
    for (const Node& node : siblings) {
      const ConstantPtr weight = edit.weight(node.inputs[input]);
      const std::int64_t rows = rows_of(edit, node);
      parts.push_back(reinterpreted(
          weight, 0, {weight->type.dtype, {rows, element_count(weight->type.shape) / rows}}));
    }
    merged.inputs[input] = edit.value(edit.graph.names[merged.inputs[input]],
                                      is_gate ? interleaved(parts) : stacked(parts));
  }
  if (merged.attributes.contains("N")) {
    merged.attributes["N"] = rows_of(edit, merged);
  }
  const ValueId whole = merged.outputs[0] = edit.value(merged.name);
  edit.graph.nodes.push_back(std::move(merged));
  for (std::int64_t first = 0; const Node& node : siblings) {
    const std::int64_t step = is_gate ? 2 : 1;
    edit("Slice",
         {whole, edit.integers({first}), edit.integers({first + step * rows_of(edit, node)}),
          edit.integers({-1}), edit.integers({step})},
         {}, node.outputs[0]);
    first += is_gate ? 1 : rows_of(edit, node);
  }
}

}  // namespace

void merge_projections(Graph& graph) {
  Editor edit(graph);
  const Uses uses(graph);
  std::map<std::string, std::size_t> eldest;
  std::vector<std::vector<Node>> siblings(graph.nodes.size());
  std::set<std::size_t> taken;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (uses.turns.contains(index)) {
      eldest.clear();
    }
    if (const Node& node = graph.nodes[index]; node.domain != "ai.onnx") {
      if (const std::string key = likeness(edit, uses, node); !key.empty()) {
        siblings[eldest.try_emplace(key, index).first->second].push_back(node);
        taken.insert(index);
      }
    }
  }
  edit.rewrite([&](Node node, std::size_t index) {
    if (siblings[index].size() > 1) {
      add_merged(edit, uses, siblings[index]);
    } else if (!siblings[index].empty() || !taken.contains(index)) {
      graph.nodes.push_back(std::move(node));
    }
  });
}

}  // namespace wgk::graph
