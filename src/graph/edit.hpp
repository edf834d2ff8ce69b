#pragma once

#include "graph/graph.hpp"
#include "graph/view.hpp"

namespace wgk::graph {

/// Adds values and nodes to the end of a graph.
class Editor {
 public:
  explicit Editor(Graph& its_graph) : graph(its_graph) {}

  ValueId value(std::string name, ConstantPtr constant = nullptr);
  ValueId integers(const Ints& elements);
  ValueId real(double number);
  /// `op` is one of ONNX's, or DOMAIN.OP. Gives its output, which is a new value unless named.
  ValueId operator()(std::string_view op, std::vector<ValueId> inputs, Values attributes = {},
                     ValueId output = absent);

  /// Calls `visit` for each node, which adds what is to stand in its place. Jumps keep their aims.
  void rewrite(const std::function<void(Node node, std::size_t index)>& visit);
  /// Null for a value that a run may set.
  [[nodiscard]] ConstantPtr weight(ValueId value) const;

  Graph& graph;
  std::string name;  ///< Of the nodes that are added from now on.
};

/// "MatMul", "com.microsoft.Gelu"
std::string qualified_name(const Node& node);
/// `absent` past the last.
inline ValueId input_of(const Node& node, std::size_t index) {
  return index < node.inputs.size() ? node.inputs[index] : absent;
}

/// Puts before each node whose shape depends on data one that counts, so that only the count is
/// read back.
void split_selections(Graph& graph);
/// Gives each node that draws numbers a stream of its own, and the graph's `random` as a last
/// input.
void add_random_state(Graph& graph);
/// Makes one node of the projections that share an input, as a decoder's q, k and v do.
void merge_projections(Graph& graph);
/// Moves light nodes down to their first readers. Ahead of a read-back they could not fuse with
/// those, and each result would be stored.
void defer_light_nodes(Graph& graph);

}  // namespace wgk::graph
