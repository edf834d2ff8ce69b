#include "graph/edit.hpp"

#include <algorithm>
#include <utility>

#include "graph/host.hpp"

namespace wgk::graph {

ValueId Editor::value(std::string its_name, ConstantPtr constant) {
  graph.names.push_back(std::move(its_name));
  graph.constants.push_back(std::move(constant));
  return static_cast<ValueId>(graph.names.size() - 1);
}

ValueId Editor::integers(const Ints& elements) {
  return value(name, from_integers({DType::int64, {std::ssize(elements)}}, elements));
}

ValueId Editor::real(double number) {
  return value(name, from_reals({DType::float32, {}}, {number}));
}

ValueId Editor::operator()(std::string_view op, std::vector<ValueId> inputs, Values attributes,
                           ValueId output) {
  constexpr std::int64_t opset = 24;
  const std::size_t dot = op.rfind('.');
  output = output == absent ? value(name) : output;
  graph.nodes.push_back(
      {.domain = std::string(dot == std::string_view::npos ? "ai.onnx" : op.substr(0, dot)),
       .op = std::string(op.substr(dot + 1)),
       .opset = opset,
       .name = name,
       .attributes = std::move(attributes),
       .inputs = std::move(inputs),
       .outputs = {output}});
  return output;
}

void Editor::rewrite(const std::function<void(Node, std::size_t)>& visit) {
  std::vector<std::size_t> places;
  for (Node& node : std::exchange(graph.nodes, {})) {
    places.push_back(graph.nodes.size());
    name = node.name;
    visit(std::move(node), places.size() - 1);
  }
  places.push_back(graph.nodes.size());
  for (Node& node : graph.nodes) {
    node.target = places[node.target];
  }
}

ConstantPtr Editor::weight(ValueId value) const {
  return value == absent || std::ranges::count(graph.input_ids, value) != 0
             ? nullptr
             : graph.constants[value];
}

std::string qualified_name(const Node& node) {
  return node.domain == "ai.onnx" ? node.op : node.domain + "." + node.op;
}

}  // namespace wgk::graph
