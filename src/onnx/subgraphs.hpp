#pragma once

#include <functional>

#include "graph/graph.hpp"
#include "onnx/protos.hpp"

// Operators that hold a graph, laid out in line.
namespace wgk::onnx {

using ValueIds = std::vector<graph::ValueId>;
/// Adds the nodes of a graph, given its inputs, and gives its outputs.
using AddGraph = std::function<ValueIds(const GraphProto&, const ValueIds&)>;

/// If, Loop, Scan and FlexAttention.
bool holds_graphs(const NodeProto& proto);
/// Gives the node's outputs.
ValueIds lay_out(graph::Graph& graph, graph::Node node, const std::vector<Attribute>& attributes,
                 const AddGraph& add_graph);

}  // namespace wgk::onnx
