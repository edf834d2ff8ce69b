#include "graph/rules.hpp"

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"
#include "graph/edit.hpp"
#include "graph/host.hpp"

namespace wgk::graph {
namespace {

Rule rule_for(const Node& node) {
  static const Rules rules = [] {
    Rules all;
    all.merge(attention_rules());
    all.merge(cache_rules());
    all.merge(convolution_rules());
    all.merge(einsum_rules());
    all.merge(expert_rules());
    all.merge(fused_rules());
    all.merge(index_rules());
    all.merge(loss_rules());
    all.merge(math_rules());
    all.merge(matrix_rules());
    all.merge(microsoft_rules());
    all.merge(norm_rules());
    all.merge(packing_rules());
    all.merge(pool_rules());
    all.merge(quantised_rules());
    all.merge(random_rules());
    all.merge(recurrent_rules());
    all.merge(resize_rules());
    all.merge(sampling_rules());
    all.merge(selection_rules());
    all.merge(sequence_rules());
    all.merge(shape_rules());
    all.merge(signal_rules());
    all.merge(subgraph_rules());
    all.merge(warp_rules());
    return all;
  }();
  const auto found = rules.find(qualified_name(node));
  return found == rules.end() ? nullptr : found->second;
}

Builder::Wanted wanted_outputs(const NodeView& node) {
  Builder::Wanted wanted(node.node.outputs.size());
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    if (node.wants(output)) {
      wanted[output].emplace();
    }
  }
  return wanted;
}

Refs builtin_outputs(NodeView& node) {
  if (const Rule rule = rule_for(node.node)) {
    return rule(node);
  }
  const PackagePtr package =
      node.builder.packages().builtin().find(node.node.domain, node.node.op, node.node.opset);
  if (!package) {
    return {};
  }
  if (is_elementwise(*package) && node.node.domain == "ai.onnx") {
    for (std::size_t input = 0; input < std::max<std::size_t>(node.inputs.size(), 1); ++input) {
      std::ignore = node[input];
    }
    return {node.builder.map(node.node.op, node.inputs, node.other_attributes())};
  }
  return call_package(node, node.inputs);
}

// The built-in rule gives the shapes that a stranger's manifest may leave to its caller.
Refs stand_in_outputs(NodeView& node, const PackagePtr& package) {
  Refs outputs = builtin_outputs(node);
  const auto is_done = [&](const Ref& ref) {
    return ref && (is_small_and_known(ref) || ref.op->package == package);
  };
  if (std::ranges::any_of(outputs, is_done)) {
    return outputs;
  }
  Builder::Wanted wanted = wanted_outputs(node);
  for (std::size_t output = 0; output < std::min(outputs.size(), wanted.size()); ++output) {
    if (wanted[output] && outputs[output]) {
      wanted[output] = TensorType{outputs[output].dtype(), outputs[output].shape()};
    }
  }
  std::ignore = node.other_attributes();
  return node.builder.call(package, node.inputs, node.node.attributes, wanted);
}

}  // namespace

const Ref& NodeView::operator[](std::size_t input) const {
  if (!has(input)) {
    fail(ErrorCode::invalid_argument, "input {} is missing", input);
  }
  return inputs[input];
}

Term NodeView::shaped(std::size_t input, const Shape& shape) const {
  const auto suits = [](std::int64_t wanted, std::int64_t length) {
    return wanted == -1 || wanted == length;
  };
  if (!std::ranges::equal(shape, (*this)[input].shape(), suits)) {
    fail(ErrorCode::invalid_argument, "input {} has shape {}, but must have {}", input,
         to_string(inputs[input].shape()), to_string(shape));
  }
  return term(input);
}

const Ref& NodeView::known(std::size_t input) const {
  const Ref& ref = (*this)[input];
  if (ref.view.count() > max_host_elements * max_host_elements) {
    fail(ErrorCode::limit_exceeded, "input {} is a setting, and has shape {}", input,
         to_string(ref.shape()));
  }
  if (!ref.is_known()) {
    throw ValueNeeded{node.inputs[input]};  // NOLINT(hicpp-exception-baseclass): it is no failure.
  }
  return ref;
}

Ints NodeView::integers(std::size_t input) const {
  if (is_real((*this)[input].dtype())) {
    fail(ErrorCode::invalid_argument, "input {} must hold integers, not {}", input,
         type_name(inputs[input].dtype()));
  }
  return integers_of(known(input));
}

std::int64_t NodeView::number(std::size_t input) const {
  if ((*this)[input].view.count() != 1) {
    fail(ErrorCode::invalid_argument, "input {} must be one number, not {}", input,
         to_string(inputs[input].shape()));
  }
  return integers_of(known(input))[0];
}

template <class T>
const T* NodeView::attribute(std::string_view name, std::string_view kind) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) {
    return nullptr;
  }
  read_.insert(found->first);
  const T* value = std::get_if<T>(&found->second.data());
  if (value == nullptr) {
    fail(ErrorCode::invalid_argument, "attribute \"{}\" must be {}", name, kind);
  }
  return value;
}

std::int64_t NodeView::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  if (const auto* value = attribute<std::int64_t>(name, "an integer")) {
    return *value;
  }
  if (!fallback) {
    fail(ErrorCode::invalid_argument, "missing attribute \"{}\"", name);
  }
  return *fallback;
}

double NodeView::real(std::string_view name, double fallback) {
  const auto* value = attribute<double>(name, "a float");
  return value != nullptr ? *value : fallback;
}

std::string NodeView::text(std::string_view name, std::string_view fallback) {
  const auto* value = attribute<std::string>(name, "a string");
  return value != nullptr ? *value : std::string(fallback);
}

std::string NodeView::choice(std::string_view name,
                             std::initializer_list<std::string_view> allowed) {
  std::string chosen = text(name, *allowed.begin());
  if (std::ranges::count(allowed, chosen) == 0) {
    fail(ErrorCode::unsupported, "{} cannot be {:.40?}", name, chosen);
  }
  return chosen;
}

std::vector<double> NodeView::reals(std::string_view name) {
  const auto* items = attribute<Value::List>(name, "a list of floats");
  std::vector<double> list;
  for (const Value& item : items != nullptr ? *items : Value::List()) {
    const auto* number = std::get_if<double>(&item.data());
    if (number == nullptr) {
      fail(ErrorCode::invalid_argument, "attribute \"{}\" must be a list of floats", name);
    }
    list.push_back(*number);
  }
  return list;
}

DType NodeView::type(std::string_view name, DType fallback) {
  const auto* code = attribute<std::int64_t>(name, "an integer");
  const std::optional<DType> dtype = code != nullptr ? host_type(*code) : fallback;
  if (!dtype) {
    fail(ErrorCode::unsupported, "wgk lacks the type {}", onnx_type_name(*code));
  }
  return *dtype;
}

std::optional<Ints> NodeView::list(std::string_view name, std::size_t input) {
  const auto* items = attribute<Value::List>(name, "a list of integers");
  if (items == nullptr) {
    return has(input) ? std::optional(integers(input)) : std::nullopt;
  }
  Ints list;
  for (const Value& item : *items) {
    const auto* number = std::get_if<std::int64_t>(&item.data());
    if (number == nullptr) {
      fail(ErrorCode::invalid_argument, "attribute \"{}\" must be a list of integers", name);
    }
    list.push_back(*number);
  }
  return list;
}

ConstantPtr NodeView::tensor(std::string_view name) {
  const auto found = node.tensors.find(name);
  if (found == node.tensors.end()) {
    return nullptr;
  }
  read_.insert(found->first);
  return found->second;
}

Values NodeView::other_attributes() {
  for (const auto& [name, tensor] : node.tensors) {
    if (!read_.contains(name)) {
      fail(ErrorCode::unsupported, "a tensor is not supported as the attribute {}", name);
    }
  }
  Values others;
  for (const auto& entry : node.attributes) {
    if (read_.insert(entry.first).second) {
      others.insert(entry);
    }
  }
  return others;
}

std::size_t checked_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorCode::invalid_argument, "axis {} is out of range for rank {}", axis, rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Ints checked_axes(Ints axes, std::size_t rank) {
  std::vector<bool> seen(rank);
  for (std::int64_t& axis : axes) {
    axis = static_cast<std::int64_t>(checked_axis(axis, rank));
    if (seen[axis]) {
      fail(ErrorCode::invalid_argument, "axis {} is named twice", axis);
    }
    seen[axis] = true;
  }
  return axes;
}

Refs call_package(NodeView& node, const Refs& inputs, Values settings) {
  settings.merge(node.other_attributes());
  return node.builder.call(node.builder.packages().get(node.node.domain, node.node.op), inputs,
                           settings, wanted_outputs(node));
}

bool is_supported(const Node& node, const Packages& packages) {
  return node.kind != Node::Kind::compute || rule_for(node) != nullptr ||
         packages.stand_in(node.domain, node.op) ||
         packages.builtin().find(node.domain, node.op, node.opset);
}

Refs apply_rule(NodeView& node) {
  const PackagePtr stand_in = node.builder.packages().stand_in(node.node.domain, node.node.op);
  Refs outputs = stand_in ? stand_in_outputs(node, stand_in) : builtin_outputs(node);
  if (const Values others = node.other_attributes(); !others.empty()) {
    fail(ErrorCode::unsupported, "the attribute {} is not supported", others.begin()->first);
  }
  outputs.resize(node.node.outputs.size());
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (node.wants(output) && !outputs[output]) {
      fail(ErrorCode::unsupported, "output {} is not supported", output);
    }
  }
  return outputs;
}

Refs apply_operator(Builder& builder, std::string_view name, Refs inputs, Values attributes,
                    std::size_t outputs, std::int64_t opset) {
  const std::size_t dot = name.rfind('.');
  const Node node{
      .domain = std::string(dot == std::string_view::npos ? "ai.onnx" : name.substr(0, dot)),
      .op = std::string(name.substr(dot + 1)),
      .opset = opset,
      .attributes = std::move(attributes),
      .inputs = std::vector(inputs.size(), absent),
      .outputs = std::vector<ValueId>(outputs)};
  NodeView view(builder, node, std::move(inputs));
  return apply_rule(view);
}

}  // namespace wgk::graph
