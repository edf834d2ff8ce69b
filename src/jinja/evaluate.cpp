#include "jinja/interpreter.hpp"

namespace wgk::jinja {
namespace {

constexpr std::size_t max_member_reads = 512;

}  // namespace

Value Interpreter::evaluate(const Node& node) {
  budget_.spend(1);
  switch (node.kind) {
    case Kind::variable:
      return read_variable(node);
    case Kind::member:
      return read_member(node);
    case Kind::binary:
      return evaluate_binary(node);
    case Kind::sign:
    case Kind::logical_not:
    case Kind::test:
    case Kind::filter:
      return evaluate_unary(node);
    case Kind::conditional:
      return evaluate_conditional(node);
    case Kind::index:
    case Kind::slice:
      return evaluate_subscript(node);
    case Kind::list:
    case Kind::tuple:
      return evaluate_list(node);
    case Kind::dict:
      return evaluate_dict(node);
    case Kind::call:
      return evaluate_call(node);
    default:
      return node.value;
  }
}

Value Interpreter::read_variable(const Node& node) {
  if (variables_.empty()) {
    const Value* value = scope_.find(node.name());
    return value != nullptr ? *value : Value();
  }
  Variables::Binding& binding = variables_[node.symbol];
  if (binding.frame == 0) {
    binding.frame = Variables::root_frame;
    const Value* value = scope_.find(node.name());
    reads_.push_back({node.name(), std::nullopt, value != nullptr ? *value : Value()});
    if (value != nullptr) {
      binding.value = *value;
    } else if (const Builtin* global = find_global(node.name().text)) {
      binding.value = make_callable({.builtin = global});
    }
  } else if (binding.loop != nullptr) {
    binding.value = std::exchange(binding.loop, nullptr)->to_dict();
    budget_.spend(4 * binding.value.as_dict().size());
  }
  return binding.value;
}

Value Interpreter::read_member(const Node& node) {
  const Node& object = node.children[0];
  if (object.kind == Kind::variable && !variables_.empty()) {
    if (const LoopState* loop = variables_[object.symbol].loop) {
      if (Value field = loop->field(node.name().text); !field.is_undefined()) {
        return field;
      }
    }
    // The render then depends on this member alone, and not on all of `attrs` or `shapes`.
    const Value* outer = variables_[object.symbol].frame == 0 && reads_.size() < max_member_reads
                             ? scope_.find(object.name())
                             : nullptr;
    if (const Value* member =
            outer != nullptr && outer->is_dict() ? outer->as_dict().find(node.name()) : nullptr) {
      budget_.spend(1);
      reads_.push_back({object.name(), node.name(), *member});
      return *member;
    }
  }
  return member_of(evaluate(object), node.name(), budget_);
}

Value Interpreter::evaluate_binary(const Node& node) {
  Value left = evaluate(node.children[0]);
  if (node.op != Operator::logical_and && node.op != Operator::logical_or) {
    return apply_binary(node.op, left, evaluate(node.children[1]), budget_);
  }
  if (left.truthy() == (node.op == Operator::logical_or)) {
    return left;
  }
  return evaluate(node.children[1]);
}

Value Interpreter::evaluate_unary(const Node& node) {
  const Value operand = evaluate(node.children[0]);
  switch (node.kind) {
    case Kind::sign:
      return apply_sign(node.op, operand);
    case Kind::logical_not:
      return !is_true_to_javascript(operand);
    case Kind::filter:
      return apply_filter(node, operand);
    default:
      if (node.test == nullptr) {
        refuse(R"(unknown test "{}")", node.name().text);
      }
      budget_.spend(operand.is_string() ? operand.weight() : 0);
      return node.test(operand);
  }
}

Value Interpreter::evaluate_conditional(const Node& node) {
  if (evaluate(node.children[1]).truthy()) {
    return evaluate(node.children[0]);
  }
  return node.children.size() > 2 ? evaluate(node.children[2]) : Value();
}

Value Interpreter::evaluate_subscript(const Node& node) {
  const Value object = evaluate(node.children[0]);
  const Value first = evaluate(node.children[1]);
  if (node.kind == Kind::index) {
    return index_of(object, first, budget_);
  }
  const Value stop = evaluate(node.children[2]);
  return slice_of(object, first, stop, evaluate(node.children[3]), budget_);
}

Value Interpreter::evaluate_list(const Node& node) {
  check_list_size(node.children.size());
  budget_.spend(node.children.size());
  List items;
  items.reserve(node.children.size());
  for (const Node& child : node.children) {
    items.push_back(evaluate(child));
  }
  return node.kind == Kind::tuple ? Value::tuple(std::move(items)) : Value(std::move(items));
}

Value Interpreter::evaluate_dict(const Node& node) {
  Dict members;
  for (std::size_t i = 0; i < node.children.size(); i += 2) {
    const Value key = evaluate(node.children[i]);
    if (!key.is_string()) {
      refuse("a key must be a string, got {}", key.kind_name());
    }
    budget_.spend(key.weight() + 1);
    members.set(key.as_string(), evaluate(node.children[i + 1]));
  }
  return members;
}

}  // namespace wgk::jinja
