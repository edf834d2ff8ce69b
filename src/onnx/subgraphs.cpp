#include "onnx/subgraphs.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/edit.hpp"
#include "graph/host.hpp"

namespace wgk::onnx {
namespace {

using graph::absent;
using graph::Ints;
using graph::Node;
using graph::ValueId;

ValueIds followed_by(ValueIds first, std::span<const ValueId> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

class InLine {
 public:
  InLine(graph::Graph& graph, Node node, const std::vector<Attribute>& attributes,
         const AddGraph& add_graph)
      : edit_(graph), node_(std::move(node)), attributes_(attributes), add_graph_(add_graph) {
    edit_.name = node_.name;
  }

  // The first jump passes over the then-branch and the second jump, which passes over the rest.
  ValueIds branches() {
    const std::size_t first = add(Node::Kind::jump_unless, node_.inputs, {});
    ValueIds outputs = add_graph_(graph_named("then_branch"), {});
    for (ValueId& output : outputs) {
      output = edit_("Identity", {output});
    }
    const std::size_t second = add(Node::Kind::jump, {}, {});
    const ValueIds others = add_graph_(graph_named("else_branch"), {});
    require(others.size() == outputs.size(), "branches that give as many outputs");
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      edit_("Identity", {others[index]}, {}, outputs[index]);
    }
    edit_.graph.nodes[first].target = second + 1;
    edit_.graph.nodes[second].target = edit_.graph.nodes.size();
    return outputs;
  }

  // The body's condition counts even where the node has none, as in ONNX Runtime.
  ValueIds loop() {
    const GraphProto body = graph_named("body");
    node_.inputs.resize(std::max<std::size_t>(node_.inputs.size(), 2), absent);
    require(body.inputs.size() == node_.inputs.size() && !body.outputs.empty(),
            "a body that suits its inputs");
    const std::size_t enter = begin_loop(node_.inputs);
    ValueIds given = edit_.graph.nodes[enter].outputs;
    given[0] =
        is_vector(body.inputs[0]) ? edit_("Reshape", {given[1], edit_.integers({1})}) : given[1];
    given[1] = number(1, DType::boolean, Shape(is_vector(body.inputs[1]) ? 1 : 0, 1));
    const ValueIds results = add_graph_(body, given);
    return end_loop(enter, results[0], {results.begin() + 1, results.end()}, body);
  }

  ValueIds scan() {
    // Opset 8 has the sequences' lengths first, and a batch axis.
    const bool is_batched = node_.opset < 9;
    const ValueId lengths = is_batched ? graph::input_of(node_, 0) : absent;
    const Ints stated = list("num_scan_inputs", 1);
    require(stated[0] > 0 && stated[0] <= std::ssize(node_.inputs) - (is_batched ? 1 : 0),
            "a num_scan_inputs that suits its inputs");
    const ValueIds inputs(node_.inputs.begin() + (is_batched ? 1 : 0), node_.inputs.end());
    const auto count = static_cast<std::size_t>(stated[0]);
    const std::size_t states = inputs.size() - count;
    const GraphProto body = graph_named("body");
    if (!is_batched) {
      const Ints axes = list("scan_input_axes", count);
      const ValueId length = common_length(std::span(inputs).last(count), axes);
      ValueIds outputs = scan_along(body, inputs, axes, "scan_input_directions", length);
      const Ints output_axes = list("scan_output_axes", outputs.size() - states);
      const Ints backwards = list("scan_output_directions", output_axes.size());
      for (std::size_t index = 0; index < output_axes.size(); ++index) {
        outputs[states + index] =
            edit_("wgk.decoder.ScanOutput", {outputs[states + index], length},
                  {{"axis", output_axes[index]}, {"backwards", backwards[index]}});
      }
      return outputs;
    }
    const ValueId length = common_length(std::span(inputs).last(count), Ints(count, 1));
    const std::size_t enter = begin_loop({common_length(inputs, Ints(inputs.size())), absent});
    const ValueId row = edit_.graph.nodes[enter].outputs[1];
    ValueIds rows;
    for (const ValueId input : inputs) {
      rows.push_back(edit_("Gather", {input, row}));
    }
    rows = scan_along(body, rows, Ints(count), "directions",
                      lengths == absent ? length : edit_("Gather", {lengths, row}));
    for (ValueId& output : std::span(rows).subspan(states)) {
      output = edit_("wgk.decoder.ScanOutput", {output, length});
    }
    return end_loop(enter, number(1, DType::boolean), rows, body);
  }

  ValueIds flex_attention() {
    Values settings;
    for (const Attribute& attribute : attributes_) {
      if (attribute.kind != Attribute::Kind::graph) {
        settings.emplace(attribute.name, attribute.value);
      }
    }
    const ValueId scores =
        modified("score_mod", edit_("wgk.decoder.FlexScores", node_.inputs, settings));
    const ValueId weights = modified("prob_mod", edit_("Softmax", {scores}));
    return {edit_("wgk.decoder.FlexMix", {weights, graph::input_of(node_, 2)})};
  }

 private:
  void require(bool holds, std::string_view what) const {
    if (!holds) {
      fail(ErrorCode::invalid_file, "{} {:.100?} needs {}", node_.op, node_.name, what);
    }
  }

  [[nodiscard]] const Attribute* attribute(std::string_view name) const {
    const auto found = std::ranges::find(attributes_, name, &Attribute::name);
    return found == attributes_.end() ? nullptr : &*found;
  }

  [[nodiscard]] GraphProto graph_named(std::string_view name) const {
    const Attribute* found = attribute(name);
    require(found != nullptr && found->kind == Attribute::Kind::graph, name);
    return GraphProto(found->message);
  }

  /// Zeros by default.
  [[nodiscard]] Ints list(std::string_view name, std::size_t count) const {
    const Attribute* found = attribute(name);
    if (found == nullptr) {
      return Ints(count);
    }
    const auto* items = std::get_if<Value::List>(&found->value.data());
    Ints numbers;
    for (const Value& item : items != nullptr ? *items : Value::List{found->value}) {
      if (const auto* integer = std::get_if<std::int64_t>(&item.data())) {
        numbers.push_back(*integer);
      }
    }
    require(numbers.size() == count, fmt::format("{} integers as {}", count, name));
    return numbers;
  }

  static bool is_vector(const PortProto& input) {
    return input.port.shape && input.port.shape->size() == 1;
  }

  ValueId number(std::int64_t value, DType dtype, Shape shape = {}) {
    return edit_.value(node_.name, graph::from_integers({dtype, std::move(shape)}, {value}));
  }

  std::size_t add(Node::Kind kind, ValueIds inputs, ValueIds outputs) {
    Node& node = edit_.graph.nodes.emplace_back(node_);
    node.kind = kind;
    node.inputs = std::move(inputs);
    node.outputs = std::move(outputs);
    return edit_.graph.nodes.size() - 1;
  }

  std::size_t begin_loop(const ValueIds& inputs) {
    require(std::count(inputs.begin() + 2, inputs.end(), absent) == 0, "each of its first values");
    ValueIds outputs;
    while (outputs.size() < inputs.size()) {
      outputs.push_back(edit_.value(node_.name));
    }
    return add(Node::Kind::enter, inputs, outputs);
  }

  /// `results` are the values to carry and then the rows, which are also the body's last outputs.
  ValueIds end_loop(std::size_t enter, ValueId condition, const ValueIds& results,
                    const GraphProto& body) {
    Node& first = edit_.graph.nodes[enter];
    ValueIds outputs = first.outputs;
    require(results.size() + 2 >= outputs.size(), "a body that gives each value that it carries");
    ValueIds inputs = followed_by({condition, outputs[1]}, results);
    inputs.push_back(std::exchange(outputs[0], edit_.value(node_.name)));
    for (const PortProto& row : std::span(body.outputs).last(results.size() + 2 - outputs.size())) {
      graph::TensorType type{row.port.dtype.value_or(DType::float32), {0}};
      for (std::size_t axis = 0; row.port.shape && axis < row.port.shape->size(); ++axis) {
        type.shape.push_back((*row.port.shape)[axis].size.value_or(0));
      }
      first.inputs.push_back(edit_.value(node_.name, graph::make_constant(type, {})));
      outputs.push_back(edit_.value(std::string(row.name)));
    }
    first.target = edit_.graph.nodes.size() + 1;
    edit_.graph.nodes[add(Node::Kind::again, inputs, outputs)].target = enter + 1;
    return {outputs.begin() + 2, outputs.end()};
  }

  ValueId common_length(std::span<const ValueId> inputs, const Ints& axes) {
    return edit_("wgk.decoder.ScanLength", {inputs.begin(), inputs.end()}, {{"axes", axes}});
  }

  /// The last of `inputs` are scanned, each along its axis.
  ValueIds scan_along(const GraphProto& body, const ValueIds& inputs, const Ints& axes,
                      std::string_view directions, ValueId length) {
    const Ints backwards = list(directions, axes.size());
    const std::size_t states = inputs.size() - axes.size();
    const ValueId last = edit_("Sub", {length, number(1, DType::int64)});
    const std::size_t enter =
        begin_loop(followed_by({length, absent}, std::span(inputs).first(states)));
    const ValueIds& carried = edit_.graph.nodes[enter].outputs;
    const ValueId turn = carried[1];
    ValueIds given(carried.begin() + 2, carried.end());
    for (std::size_t index = 0; index < axes.size(); ++index) {
      const ValueId position = backwards[index] != 0 ? edit_("Sub", {last, turn}) : turn;
      given.push_back(edit_("Gather", {inputs[states + index], position}, {{"axis", axes[index]}}));
    }
    const ValueIds results = add_graph_(body, given);
    return end_loop(enter, number(1, DType::boolean), results, body);
  }

  ValueId modified(std::string_view name, ValueId value) {
    const ValueIds results =
        attribute(name) != nullptr ? add_graph_(graph_named(name), {value}) : ValueIds{value};
    require(results.size() == 1, "modifiers that give one output");
    return results[0];
  }

  graph::Editor edit_;
  Node node_;
  const std::vector<Attribute>& attributes_;
  const AddGraph& add_graph_;
};

}  // namespace

bool holds_graphs(const NodeProto& proto) {
  return proto.domain == "ai.onnx"
             ? proto.op == "If" || proto.op == "Loop" || proto.op == "Scan"
             : proto.domain == "ai.onnx.preview" && proto.op == "FlexAttention";
}

ValueIds lay_out(graph::Graph& graph, Node node, const std::vector<Attribute>& attributes,
                 const AddGraph& add_graph) {
  const std::string op = node.op;
  InLine lines(graph, std::move(node), attributes, add_graph);
  return op == "If"     ? lines.branches()
         : op == "Loop" ? lines.loop()
         : op == "Scan" ? lines.scan()
                        : lines.flex_attention();
}

}  // namespace wgk::onnx
