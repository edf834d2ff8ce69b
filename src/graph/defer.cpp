// A node is light if it is a view, or arithmetic with a constant, or reads nothing but weights and
// one of the model's inputs. Moving it down then keeps no more tensors alive.

#include <algorithm>
#include <array>

#include "graph/edit.hpp"

namespace wgk::graph {
namespace {

constexpr std::array<std::string_view, 9> view_operators{"Expand",  "Flatten",   "Identity",
                                                         "Reshape", "Slice",     "Split",
                                                         "Squeeze", "Transpose", "Unsqueeze"};
constexpr std::array<std::string_view, 4> arithmetic_operators{"Add", "Div", "Mul", "Sub"};

class Deferral {
 public:
  explicit Deferral(Graph& graph)
      : graph_(graph), makers_(graph.names.size(), SIZE_MAX), is_given_(graph.names.size()) {
    for (const ValueId input : graph.input_ids) {
      is_given_[input] = true;
    }
  }

  void add(Node node) {
    release(node.outputs);  // A mask is made a second time, once it has been counted.
    const auto varies = [&](ValueId input) { return input != absent && !graph_.constants[input]; };
    const auto varying = std::ranges::count_if(node.inputs, varies);
    const bool is_view = std::ranges::count(view_operators, node.op) != 0;
    const bool reads_given = varying == 1 && is_given_[*std::ranges::find_if(node.inputs, varies)];
    const bool is_arithmetic =
        varying == 1 && std::ranges::count(arithmetic_operators, node.op) != 0;
    if (node.kind != Node::Kind::compute) {
      release_all();
    } else if (node.domain == "ai.onnx" && (is_view || reads_given || is_arithmetic)) {
      for (const ValueId output : node.outputs) {
        if (output != absent) {
          makers_[output] = next_;
          is_given_[output] = is_view && reads_given;
        }
      }
      waiting_.emplace(next_++, std::move(node));
      return;
    }
    release(node.inputs);
    graph_.nodes.push_back(std::move(node));
  }

  void release_all() { append(waiting_); }

 private:
  using Nodes = std::map<std::size_t, Node>;

  void release(std::vector<ValueId> values) {
    Nodes needed;
    while (!values.empty()) {
      const ValueId value = values.back();
      values.pop_back();
      if (auto maker = waiting_.extract(value == absent ? SIZE_MAX : makers_[value])) {
        values.insert(values.end(), maker.mapped().inputs.begin(), maker.mapped().inputs.end());
        needed.insert(std::move(maker));
      }
    }
    append(needed);
  }

  void append(Nodes& nodes) {
    for (auto& entry : nodes) {
      graph_.nodes.push_back(std::move(entry.second));
    }
    nodes.clear();
  }

  Graph& graph_;
  Nodes waiting_;  ///< By their first order.
  std::size_t next_ = 0;
  std::vector<std::size_t> makers_;  ///< By value: a key of `waiting_`.
  std::vector<bool> is_given_;       ///< By value: an input, or a view of one.
};

}  // namespace

void defer_light_nodes(Graph& graph) {
  // No node may cross a place that a jump leads to.
  std::vector<bool> is_border(graph.nodes.size() + 1);
  is_border.back() = true;
  for (const Node& node : graph.nodes) {
    is_border[node.target] = true;
  }
  Deferral deferral(graph);
  Editor(graph).rewrite([&](Node node, std::size_t index) {
    deferral.add(std::move(node));
    if (is_border[index + 1]) {
      deferral.release_all();
    }
  });
}

}  // namespace wgk::graph
