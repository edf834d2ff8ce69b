#include "jinja/interpreter.hpp"
#include "jinja/print.hpp"

namespace wgk::jinja {

std::string Interpreter::render(const Node& block) {
  run_to_end(block);
  return std::move(out_);
}

void Interpreter::run_to_end(const Node& block) {
  if (run_block(block) != Flow::next) {
    refuse("break and continue must be inside a loop");
  }
}

Value Interpreter::take_output(std::size_t start) {
  Value text = std::string_view(out_).substr(start);
  out_.resize(start);
  budget_.spend(text.weight());
  return text;
}

Interpreter::Flow Interpreter::run_block(const Node& block) {
  for (const Node& statement : block.children) {
    offset_ = statement.offset;
    budget_.spend(1);
    if (statement.kind == Kind::text) {
      budget_.spend(statement.value.weight());
      append(out_, statement.value.as_string());
    } else if (const Flow flow = execute(statement); flow != Flow::next) {
      return flow;
    }
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::execute(const Node& node) {
  switch (node.kind) {
    case Kind::output:
      print(out_, evaluate(node.children[0]), budget_);
      return Flow::next;
    case Kind::branch:
      return run_branch(node);
    case Kind::loop:
      return run_loop(node);
    case Kind::assignment:
      assign(node.children[0], evaluate(node.children[1]));
      return Flow::next;
    case Kind::assignment_block:
    case Kind::filter:
      return run_capture(node);
    case Kind::macro:
      variables_.assign(node.symbol, make_callable({.macro = &node}));
      return Flow::next;
    case Kind::call_block:
      run_call_block(node);
      return Flow::next;
    default:
      return node.kind == Kind::break_loop ? Flow::break_loop : Flow::continue_loop;
  }
}

Interpreter::Flow Interpreter::run_capture(const Node& node) {
  const bool is_filter = node.kind == Kind::filter;
  const std::size_t start = out_.size();
  if (const Flow flow = run_block(node.children[is_filter ? 0 : 1]); flow != Flow::next) {
    return flow;
  }
  offset_ = node.offset;
  Value text = take_output(start);
  if (is_filter) {
    print(out_, apply_filter(node, text), budget_);
  } else {
    assign(node.children[0], std::move(text));
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::run_branch(const Node& node) {
  std::size_t i = 0;
  for (; i + 1 < node.children.size(); i += 2) {
    offset_ = node.children[i].offset;
    if (evaluate(node.children[i]).truthy()) {
      return run_block(node.children[i + 1]);
    }
  }
  return i < node.children.size() ? run_block(node.children[i]) : Flow::next;
}

Value Interpreter::loop_items(const Node& node) {
  Value items = evaluate(node.children[1]);
  if (items.is_dict()) {
    budget_.spend(items.weight());
    items = keys_of(items.as_dict());
  } else if (!items.is_list()) {
    refuse("cannot loop over {}", items.kind_name());
  }
  const Node& target = node.children[0];
  const bool filtered = node.children.size() > 4;
  if (!filtered && target.kind != Kind::tuple) {
    return items;
  }
  // Every item is unpacked and tested before the first iteration.
  const Variables::Frame frame(variables_);
  List kept;
  for (const Value& item : items.as_list()) {
    if (target.kind == Kind::tuple && item.is_tuple()) {
      refuse("a loop unpacks lists, not tuples");
    }
    assign(target, item);
    if (!filtered || evaluate(node.children[4]).truthy()) {
      kept.push_back(item);
    }
  }
  return kept;
}

// As in JavaScript's engine, an iteration that ends in `break` or `continue` prints nothing and
// does not count against `else`.
Interpreter::Flow Interpreter::run_loop(const Node& node) {
  const Value items = loop_items(node);
  LoopState state{items.as_list()};
  const Variables::Frame frame(variables_);
  bool completed = false;
  for (std::size_t index = 0; index < state.items.size(); ++index) {
    state.index = index;
    offset_ = node.offset;
    variables_.assign(loop_symbol, {}, &state);
    assign(node.children[0], state.items[index]);
    const std::size_t start = out_.size();
    const Flow flow = run_block(node.children[2]);
    if (flow == Flow::next) {
      completed = true;
      continue;
    }
    out_.resize(start);
    if (flow == Flow::break_loop) {
      break;
    }
  }
  return completed ? Flow::next : run_block(node.children[3]);
}

void Interpreter::assign(const Node& target, Value value) {
  budget_.spend(1 + target.children.size());
  if (target.kind == Kind::variable) {
    variables_.assign(target.symbol, std::move(value));
  } else if (target.kind == Kind::tuple) {
    if (!value.is_list() || value.as_list().size() != target.children.size()) {
      refuse("expected a list of {} items to unpack", target.children.size());
    }
    for (std::size_t i = 0; i < target.children.size(); ++i) {
      variables_.assign(target.children[i].symbol, value.as_list()[i]);
    }
  } else {
    const Value object = evaluate(target.children[0]);
    if (object.kind() != Value::Kind::mutable_namespace) {
      refuse("only a namespace's members can be set, not those of {}", object.kind_name());
    }
    budget_.spend_on_text(target.name().text.size());
    static_cast<Dict*>(object.object())->set(target.name(), std::move(value));
  }
}

}  // namespace wgk::jinja
