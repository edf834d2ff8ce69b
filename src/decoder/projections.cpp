#include "decoder/projections.hpp"

#include <algorithm>
#include <set>

#include "graph/constants.hpp"
#include "graph/host.hpp"

namespace wgk::decoder {
namespace {

using graph::absent;
using graph::Node;
using graph::ValueId;

bool is_projection(const Node& node) {
  const std::string name = qualified_name(node);
  return name == "wgk.decoder.Project" || name == "com.microsoft.MatMulNBits";
}

/// Matrices of floats, and their transposes.
class Matrices {
 public:
  explicit Matrices(graph::Editor& edit) : edit_(edit) {}

  void note(const Node& node) {
    const auto order = node.attributes.find("perm");
    if (qualified_name(node) == "Transpose" && node.outputs.size() == 1 &&
        is_matrix(input_of(node, 0)) &&
        (order == node.attributes.end() || order->second == Value(graph::Ints{1, 0}))) {
      sources_[node.outputs[0]] = node.inputs[0];
    }
  }

  /// A constant that holds `value`, or its transpose. `absent` if it is no such matrix.
  ValueId constant_for(ValueId value, bool transposes) {
    if (const auto source = sources_.find(value); source != sources_.end()) {
      return constant_for(source->second, !transposes);
    }
    if (!is_matrix(value) || !transposes) {
      return is_matrix(value) ? value : absent;
    }
    if (!transposes_.contains(value)) {
      transposes_[value] =
          edit_.value(edit_.graph.names[value], graph::transposed(edit_.weight(value)));
    }
    return transposes_[value];
  }

 private:
  [[nodiscard]] bool is_matrix(ValueId value) const {
    const graph::ConstantPtr weight = edit_.weight(value);
    return weight && weight->type.shape.size() == 2 && element_count(weight->type.shape) > 0 &&
           graph::is_real(weight->type.dtype) && weight->type.dtype != graph::float64;
  }

  graph::Editor& edit_;
  std::map<ValueId, ValueId> sources_;
  std::map<ValueId, ValueId> transposes_;
};

/// The projection from which only steps on each token alone lead to the logits, or null.
Node* head_of(graph::Editor& edit, ValueId logits) {
  const std::set<std::string> by_token{"Add", "Cast", "Div", "Identity", "Mul", "Tanh"};
  const auto makes = [&](const Node& node) {
    return std::ranges::count(node.outputs, logits) != 0;
  };
  std::vector<Node>& nodes = edit.graph.nodes;
  // Each side of a branch makes its outputs.
  while (std::ranges::count_if(nodes, makes) == 1) {
    Node& node = *std::ranges::find_if(nodes, makes);
    if (is_projection(node) && !node.inputs.empty()) {
      return &node;
    }
    std::vector<ValueId> varying = node.inputs;
    std::erase_if(varying, [&](ValueId input) {
      return edit.weight(input) && edit.weight(input)->type.shape.size() <= 1;
    });
    if (!by_token.contains(qualified_name(node)) || varying.size() != 1 || varying[0] == absent) {
      break;
    }
    logits = varying[0];
  }
  return nullptr;
}

}  // namespace

ValueId adopt_projections(graph::Editor& edit, ValueId tokens, ValueId logits, ValueId last,
                          Weights weights) {
  Matrices matrices(edit);
  for (Node& node : edit.graph.nodes) {
    matrices.note(node);
    const auto axis = node.attributes.find("axis");
    const bool embeds = qualified_name(node) == "Gather" && input_of(node, 1) == tokens &&
                        (axis == node.attributes.end() || axis->second == Value(0));
    const ValueId matrix = embeds ? matrices.constant_for(node.inputs[0], false)
                           : qualified_name(node) == "MatMul"
                               ? matrices.constant_for(input_of(node, 1), true)
                               : absent;
    if (matrix != absent) {
      node.domain = graph::own_domain;
      node.op = embeds ? "Embed" : "Project";
      node.inputs = {embeds ? tokens : node.inputs[0], matrix};
      node.attributes.clear();
    }
  }
  const Node* head = head_of(edit, logits);
  // Errors in this matrix reach the logits undamped.
  const ValueId output_matrix = head != nullptr ? input_of(*head, 1) : absent;
  const std::size_t head_index = head != nullptr ? head - edit.graph.nodes.data() : SIZE_MAX;
  edit.rewrite([&](Node node, std::size_t index) {
    if (node.domain == graph::own_domain && weights != Weights::as_stored) {
      node.attributes["bits"] =
          weights == Weights::int8 || input_of(node, 1) == output_matrix ? 8 : 4;
    }
    if (index == head_index) {
      node.inputs[0] = edit("wgk.decoder.Last", {node.inputs[0], last});
    }
    edit.graph.nodes.push_back(std::move(node));
  });
  return head_index != SIZE_MAX ? logits : edit("wgk.decoder.Last", {logits, last});
}

}  // namespace wgk::decoder
