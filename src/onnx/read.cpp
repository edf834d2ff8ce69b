#include "onnx/read.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/signal.hpp"
#include "graph/edit.hpp"
#include "graph/host.hpp"
#include "onnx/protos.hpp"
#include "onnx/subgraphs.hpp"
#include "onnx/wire.hpp"

namespace wgk::onnx {
namespace {

using graph::Node;
using graph::ValueId;

constexpr std::int64_t last_opset = 29;
// Of functions and graphs within each other. It also ends a function that calls itself.
constexpr int max_depth = 32;
constexpr int tensor_name_field = 8;
constexpr std::size_t max_nodes = std::size_t{1} << 20;

/// The names that one graph or one call of a function can see.
struct Scope {
  const Scope* outer = nullptr;
  const Opsets* opsets = nullptr;
  const std::vector<Attribute>* arguments = nullptr;  ///< Of the function's call.
  int depth = 0;
  std::unordered_map<std::string_view, ValueId> values;

  [[nodiscard]] ValueId find(std::string_view name) const {
    if (const auto found = values.find(name); found != values.end() || name.empty()) {
      return name.empty() ? graph::absent : found->second;
    }
    if (outer == nullptr) {
      fail(ErrorCode::invalid_file, "nothing defines the value {:.100?}", name);
    }
    return outer->find(name);
  }
};

void check_depth(int depth) {
  if (depth > max_depth) {
    fail(ErrorCode::limit_exceeded, "its functions or branches are nested over {} deep", max_depth);
  }
}

/// All that a node reads, inside its graphs too.
void collect_reads(const NodeProto& node, Names& names, int depth) {
  check_depth(depth);
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const Attribute& attribute : node.attributes) {
    if (attribute.kind == Attribute::Kind::graph) {
      const GraphProto branch(attribute.message);
      Names inner;
      for (const NodeProto& member : branch.nodes) {
        collect_reads(member, inner, depth + 1);
      }
      std::ranges::transform(branch.outputs, std::back_inserter(inner), &PortProto::name);
      Names own;
      std::ranges::transform(branch.inputs, std::back_inserter(own), &PortProto::name);
      for (const std::string_view initializer : branch.initializers) {
        own.push_back(field_of(initializer, tensor_name_field).bytes);
      }
      for (const NodeProto& member : branch.nodes) {
        own.insert(own.end(), member.outputs.begin(), member.outputs.end());
      }
      std::ranges::sort(own);
      std::ranges::copy_if(inner, std::back_inserter(names), [&](std::string_view name) {
        return !std::ranges::binary_search(own, name);
      });
    }
  }
}

/// In the file's order, as far as that has each node after those that it reads.
std::vector<const NodeProto*> sorted(const std::vector<NodeProto>& nodes, int depth) {
  std::unordered_map<std::string_view, std::size_t> maker;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string_view output : nodes[index].outputs) {
      if (!output.empty() && !maker.emplace(output, index).second) {
        fail(ErrorCode::invalid_file, "two nodes define the value {:.100?}", output);
      }
    }
  }
  enum class State { waiting, open, done };
  std::vector<State> states(nodes.size());
  std::vector<const NodeProto*> order;
  std::vector<std::size_t> stack;
  for (std::size_t index = nodes.size(); index-- > 0;) {
    stack.push_back(index);
  }
  while (!stack.empty()) {
    const std::size_t index = stack.back();
    if (states[index] != State::waiting) {
      if (std::exchange(states[index], State::done) == State::open) {
        order.push_back(&nodes[index]);
      }
      stack.pop_back();
      continue;
    }
    states[index] = State::open;
    Names reads;
    collect_reads(nodes[index], reads, depth);
    for (const std::string_view name : reads) {
      if (const auto found = maker.find(name);
          found != maker.end() && states[found->second] != State::done) {
        if (states[found->second] == State::open) {
          fail(ErrorCode::invalid_file, "the value {:.100?} depends on itself", name);
        }
        stack.push_back(found->second);
      }
    }
  }
  return order;
}

class Reader {
 public:
  Reader(Bytes file, OpenSideFile open)
      : file_(std::move(file)), open_(std::move(open)), model_(*file_) {}

  graph::Graph read() && {
    if (model_.graph.data() == nullptr || model_.opsets.empty()) {
      fail(ErrorCode::invalid_file, "it has no {}, so it is cut short or is no ONNX model",
           model_.graph.data() == nullptr ? "graph" : "opset");
    }
    const GraphProto main(model_.graph);
    Scope scope{.opsets = &model_.opsets};
    add_initializers(main, scope);
    std::unordered_set<std::string_view> names;
    for (const PortProto& input : main.inputs) {
      if (input.name.empty() || !names.insert(input.name).second) {
        fail(ErrorCode::invalid_file, "the input {:.100?} has no name of its own", input.name);
      }
      ModelPort& port = graph_.inputs.emplace_back(input.port);
      port.has_default = scope.values.contains(input.name);
      graph_.input_ids.push_back(port.has_default ? scope.find(input.name)
                                                  : define(input.name, scope));
      lack(!port.dtype && input.unsupported.empty() ? "an input of no type" : input.unsupported);
    }
    add_nodes(main.nodes, scope);
    for (const PortProto& output : main.outputs) {
      graph_.outputs.push_back(output.port);
      graph_.output_ids.push_back(required(output.name, scope));
      lack(output.unsupported);
    }
    graph_.metadata = model_.metadata;
    graph::split_selections(graph_);
    graph::add_random_state(graph_);
    return std::move(graph_);
  }

 private:
  void lack(const std::string& what) {
    if (!what.empty()) {
      ++graph_.unsupported[what];
    }
  }

  static ValueId required(std::string_view name, const Scope& scope) {
    const ValueId value = scope.find(name);
    if (value == graph::absent) {
      fail(ErrorCode::invalid_file, "the output {:.100?} has no value", name);
    }
    return value;
  }

  ValueId define(std::string_view name, Scope& scope, graph::ConstantPtr constant = nullptr) {
    if (name.empty()) {
      return graph::absent;
    }
    graph_.names.emplace_back(name);
    graph_.constants.push_back(std::move(constant));
    return scope.values[name] = static_cast<ValueId>(graph_.names.size() - 1);
  }

  Tensor tensor(std::string_view message) {
    Tensor read = read_tensor(message, file_, open_);
    lack(read.constant ? "" : "the type " + graph::onnx_type_name(read.type_code));
    return read;
  }

  void add_initializers(const GraphProto& proto, Scope& scope) {
    read_each(proto.initializers.size(), [&](std::size_t index) {
      const Tensor read = tensor(proto.initializers[index]);
      define(read.name, scope, read.constant);
    });
    for (const std::string_view name : proto.sparse_initializers) {
      define(name, scope);
      lack("sparse weights");
    }
  }

  static std::vector<Attribute> attributes_of(const NodeProto& proto, const Scope& scope) {
    std::vector<Attribute> attributes;
    for (const Attribute& attribute : proto.attributes) {
      if (attribute.reference.empty()) {
        attributes.push_back(attribute);
      } else if (scope.arguments != nullptr) {
        const auto given =
            std::ranges::find(*scope.arguments, attribute.reference, &Attribute::name);
        if (given != scope.arguments->end()) {
          attributes.emplace_back(*given).name = attribute.name;
        }
      }
    }
    return attributes;
  }

  void add_nodes(const std::vector<NodeProto>& nodes, Scope& scope) {
    for (const NodeProto* node : sorted(nodes, scope.depth)) {
      if (++nodes_read_ > max_nodes) {
        fail(ErrorCode::limit_exceeded, "it has over {} nodes", max_nodes);
      }
      std::vector<Attribute> attributes = attributes_of(*node, scope);
      const auto function =
          std::ranges::find_if(model_.functions, [&](const FunctionProto& candidate) {
            return candidate.name == node->op && candidate.domain == node->domain &&
                   candidate.overload == node->overload;
          });
      if (function != model_.functions.end()) {
        add_call(*node, *function, std::move(attributes), scope);
      } else if (node->domain == "ai.onnx" && node->op == "Constant" && attributes.size() == 1 &&
                 node->outputs.size() == 1) {
        define(node->outputs[0], scope, constant_of(attributes[0]));
      } else if (holds_graphs(*node)) {
        add_in_line(*node, attributes, scope);
      } else {
        add_operator(*node, attributes, scope);
      }
    }
  }

  graph::ConstantPtr constant_of(const Attribute& attribute) {
    if (attribute.kind == Attribute::Kind::tensor) {
      return tensor(attribute.message).constant;
    }
    const auto* list = std::get_if<Value::List>(&attribute.value.data());
    graph::Ints integers;
    std::vector<double> reals;
    for (const Value& item : list != nullptr ? *list : Value::List{attribute.value}) {
      if (const auto* integer = std::get_if<std::int64_t>(&item.data())) {
        integers.push_back(*integer);
      } else if (const auto* real = std::get_if<double>(&item.data())) {
        reals.push_back(*real);
      } else {
        lack(fmt::format("Constant with {}", attribute.name));
        return nullptr;
      }
    }
    const bool is_real = attribute.name.starts_with("value_float");
    if (is_real ? !integers.empty() : !reals.empty()) {
      fail(ErrorCode::invalid_file, "a Constant's {:.40} is of another type", attribute.name);
    }
    const Shape shape = list != nullptr ? Shape{std::ssize(*list)} : Shape();
    return is_real ? graph::from_reals({DType::float32, shape}, reals)
                   : graph::from_integers({DType::int64, shape}, integers);
  }

  Node begin_node(const NodeProto& proto, const Scope& scope) {
    const auto opset = scope.opsets->find(proto.domain);
    Node node{.domain = std::string(proto.domain),
              .op = std::string(proto.op),
              .opset = opset == scope.opsets->end() ? 0 : opset->second,
              .name = std::string(proto.name.empty() && !proto.outputs.empty() ? proto.outputs[0]
                                                                               : proto.name)};
    if (node.domain == "ai.onnx" && (node.opset < 1 || node.opset > last_opset)) {
      lack(fmt::format("opset {}, outside 1 to {}", node.opset, last_opset));
    }
    for (const std::string_view input : proto.inputs) {
      node.inputs.push_back(scope.find(input));
    }
    while (!node.inputs.empty() && node.inputs.back() == graph::absent) {
      node.inputs.pop_back();
    }
    return node;
  }

  void add_operator(const NodeProto& proto, const std::vector<Attribute>& attributes,
                    Scope& scope) {
    Node node = begin_node(proto, scope);
    // Exporters share a weight so. Under a new name it would be data, in each later stage's key.
    if (node.domain == "ai.onnx" && node.op == "Identity" && node.inputs.size() == 1 &&
        proto.outputs.size() == 1 && !proto.outputs[0].empty() &&
        graph_.constants[node.inputs[0]]) {
      scope.values[proto.outputs[0]] = node.inputs[0];
      return;
    }
    for (const Attribute& attribute : attributes) {
      if (attribute.kind == Attribute::Kind::tensor) {
        node.tensors.emplace(attribute.name, tensor(attribute.message).constant);
      } else {
        node.attributes.emplace(attribute.name, attribute.value);
      }
    }
    for (const std::string_view output : proto.outputs) {
      node.outputs.push_back(define(output, scope));
    }
    graph_.nodes.push_back(std::move(node));
  }

  void add_call(const NodeProto& proto, const FunctionProto& function,
                std::vector<Attribute> arguments, Scope& scope) {
    if (proto.inputs.size() > function.inputs.size() ||
        proto.outputs.size() > function.outputs.size()) {
      fail(ErrorCode::invalid_file, "a call does not suit the function {:.100?}", function.name);
    }
    arguments.insert(arguments.end(), function.defaults.begin(), function.defaults.end());
    Opsets opsets = function.opsets;
    opsets.insert(model_.opsets.begin(), model_.opsets.end());
    Scope inner{.opsets = &opsets, .arguments = &arguments, .depth = scope.depth + 1};
    check_depth(inner.depth);
    for (std::size_t index = 0; index < function.inputs.size(); ++index) {
      inner.values[function.inputs[index]] =
          index < proto.inputs.size() ? scope.find(proto.inputs[index]) : graph::absent;
    }
    add_nodes(function.nodes, inner);
    for (std::size_t index = 0; index < proto.outputs.size(); ++index) {
      if (!proto.outputs[index].empty()) {
        scope.values[proto.outputs[index]] = inner.find(function.outputs[index]);
      }
    }
  }

  ValueIds add_graph(const GraphProto& proto, const ValueIds& inputs, const Scope& scope) {
    Scope inner{.outer = &scope,
                .opsets = scope.opsets,
                .arguments = scope.arguments,
                .depth = scope.depth + 1};
    check_depth(inner.depth);
    if (proto.inputs.size() < inputs.size()) {
      fail(ErrorCode::invalid_file, "a node's graph does not take its {} inputs", inputs.size());
    }
    add_initializers(proto, inner);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      inner.values[proto.inputs[index].name] = inputs[index];
    }
    add_nodes(proto.nodes, inner);
    ValueIds outputs;
    for (const PortProto& output : proto.outputs) {
      outputs.push_back(required(output.name, inner));
    }
    return outputs;
  }

  void add_in_line(const NodeProto& proto, const std::vector<Attribute>& attributes, Scope& scope) {
    const ValueIds outputs = lay_out(graph_, begin_node(proto, scope), attributes,
                                     [&](const GraphProto& inner, const ValueIds& inputs) {
                                       return add_graph(inner, inputs, scope);
                                     });
    if (outputs.size() < proto.outputs.size()) {
      fail(ErrorCode::invalid_file, "a graph of {} {:.100?} does not give its outputs", proto.op,
           proto.name);
    }
    for (std::size_t index = 0; index < proto.outputs.size(); ++index) {
      if (!proto.outputs[index].empty()) {
        scope.values[proto.outputs[index]] = outputs[index];
        graph_.names[outputs[index]] = proto.outputs[index];
      }
    }
  }

  Bytes file_;
  OpenSideFile open_;
  ModelProto model_;
  graph::Graph graph_;
  std::size_t nodes_read_ = 0;
};

}  // namespace

graph::Graph read_model(const Bytes& file, const OpenSideFile& open) {
  if (file->starts_with("version https://git-lfs")) {
    fail(ErrorCode::invalid_file,
         "it is a Git LFS pointer, not the model: fetch that with `git lfs pull`");
  }
  if (file->empty()) {
    fail(ErrorCode::invalid_file, "it is empty");
  }
  return Reader(file, open).read();
}

}  // namespace wgk::onnx
