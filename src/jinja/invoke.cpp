#include <algorithm>

#include "jinja/interpreter.hpp"
#include "jinja/print.hpp"

namespace wgk::jinja {
namespace {

std::string callee_name(const Node& node) {
  const bool named = node.kind == Node::Kind::variable || node.kind == Node::Kind::member;
  return named ? fmt::format(R"("{}")", node.name().text) : "this";
}

bool is_keyword(const Node& node) {
  return node.kind == Node::Kind::keyword || node.kind == Node::Kind::keyword_spread;
}

std::span<const Node> after_first(const Node& node) { return std::span(node.children).subspan(1); }

}  // namespace

Interpreter::CallArguments Interpreter::evaluate_arguments(const Node& call) {
  CallArguments arguments;
  List& positional = arguments.positional;
  positional.reserve(after_first(call).size());
  budget_.spend(after_first(call).size());
  for (const Node& argument : after_first(call)) {
    if (argument.kind == Kind::spread) {
      const Value items = evaluate(argument.children[0]);
      budget_.spend(items.as_list().size());
      positional.insert(positional.end(), items.as_list().begin(), items.as_list().end());
    } else if (!is_keyword(argument)) {
      positional.push_back(evaluate(argument));
    }
  }
  for (const Node& argument : after_first(call)) {
    if (is_keyword(argument)) {
      add_keywords(arguments.keywords, argument);
    }
  }
  return arguments;
}

void Interpreter::add_keywords(Dict& keywords, const Node& argument) {
  const auto add = [&](Name key, const Value& value) {
    budget_.spend(2 + key.text.size() / limits::bytes_per_step);
    if (keywords.find(key) != nullptr) {
      refuse(R"(the keyword argument "{}" is given twice)", key.text);
    }
    keywords.set(key, value);
  };
  const Value value = evaluate(argument.children[0]);
  if (argument.kind == Kind::keyword) {
    add(argument.name(), value);
    return;
  }
  for (const auto& [key, member] : value.as_dict()) {
    add(key, member);
  }
}

Value Interpreter::evaluate_call(const Node& node) {
  const CallArguments arguments = evaluate_arguments(node);
  return invoke(evaluate(node.children[0]), node.children[0], arguments);
}

Value Interpreter::apply_filter(const Node& node, const Value& operand) {
  if (node.filter == nullptr) {
    const std::string_view name = node.name().text;
    if (find_filter(name, !node.bracketed) == nullptr) {
      refuse(R"(unknown filter "{}")", name);
    }
    refuse(R"(the filter "{}" {} brackets)", name, node.bracketed ? "takes no" : "needs");
  }
  const CallArguments arguments = evaluate_arguments(node);
  return (*node.filter)(
      {operand, arguments.positional, arguments.keywords, node.bracketed, budget_, namespaces_});
}

Value Interpreter::invoke(const Value& callee, const Node& name, const CallArguments& arguments) {
  if (callee.is_function()) {
    if (!arguments.keywords.empty()) {
      refuse("{} takes no keyword arguments", callee_name(name));
    }
    budget_.spend(weight_of(arguments.positional));
    const Value result = callee.as_function()(arguments.positional);
    budget_.spend(result.weight());
    return result.is_undefined() ? Value::none() : result.normalized();
  }
  if (callee.kind() != Value::Kind::callable) {
    refuse("cannot call {}, which is {}", callee_name(name), callee.kind_name());
  }
  const auto& callable = *static_cast<const Callable*>(callee.object());
  if (callable.builtin != nullptr) {
    return (*callable.builtin)(
        {callable.receiver, arguments.positional, arguments.keywords, true, budget_, namespaces_});
  }
  return callable.call_block != 0 ? call_caller(callable, arguments)
                                  : call_macro(*callable.macro, arguments);
}

Value Interpreter::call_macro(const Node& macro, const CallArguments& arguments) {
  check_limit(++call_depth_, limits::call_depth, "macro calls in progress");
  evaluation_depth_ += macro.height;
  check_limit(evaluation_depth_, limits::evaluation_depth, "levels of syntax in macro calls");
  const std::size_t call_offset = offset_;
  const std::size_t start = out_.size();

  const Variables::Frame frame(variables_);
  bind_parameters(macro, arguments);
  run_to_end(macro.children[0]);

  offset_ = call_offset;
  evaluation_depth_ -= macro.height;
  --call_depth_;
  return take_output(start);
}

void Interpreter::bind_parameters(const Node& macro, const CallArguments& arguments) {
  const std::span<const Node> parameters = after_first(macro);
  const List& positional = arguments.positional;
  budget_.spend(2 * parameters.size());
  const auto given = [&](std::size_t i) {
    return i < positional.size() ? &positional[i] : arguments.keywords.find(parameters[i].name());
  };
  // Every parameter is bound before any default runs, so that none shows an outer variable.
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Value* value = given(i);
    variables_.assign(parameters[i].symbol, value != nullptr ? *value : Value());
  }
  bind_extras(macro, arguments);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].children.empty() && given(i) == nullptr) {
      variables_.assign(parameters[i].symbol, evaluate(parameters[i].children[0]));
    }
  }
}

void Interpreter::bind_extras(const Node& macro, const CallArguments& arguments) {
  const std::span<const Node> parameters = after_first(macro);
  const std::size_t by_position = std::min(parameters.size(), arguments.positional.size());
  const std::span<const Node> by_name = parameters.subspan(by_position);
  Dict kwargs;
  for (const Dict::Member& keyword : arguments.keywords) {
    budget_.spend(by_name.size() / 4);
    const Name key(keyword.key);
    const auto matches = [&](const Node& parameter) {
      return parameter.hash == key.hash && parameter.name().text == key.text;
    };
    if (std::ranges::none_of(by_name, matches)) {
      kwargs.set(key, keyword.value);
    }
  }
  if (macro.takes_kwargs) {
    variables_.assign(kwargs_symbol, std::move(kwargs));
  } else if (!kwargs.empty()) {
    refuse(R"(the macro "{}" takes no keyword argument "{}" here)", macro.name().text,
           kwargs.begin()->key);
  }
  const Arguments varargs = Arguments(arguments.positional).subspan(by_position);
  if (macro.takes_varargs) {
    variables_.assign(varargs_symbol, Value::list_of(varargs));
  } else if (!varargs.empty()) {
    refuse(R"(the macro "{}" takes at most {} arguments, got {})", macro.name().text,
           parameters.size(), arguments.positional.size());
  }
}

void Interpreter::run_call_block(const Node& node) {
  const Node& call = node.children[0];
  const CallArguments arguments = evaluate_arguments(call);
  const Value callee = evaluate(call.children[0]);
  const std::uint32_t id = ++call_blocks_run_;
  call_blocks_.push_back({id, variables_.mark()});
  const Variables::Frame frame(variables_);
  variables_.assign(caller_symbol, make_callable({.macro = &node.children[1], .call_block = id}));
  print(out_, invoke(callee, call.children[0], arguments), budget_);
  call_blocks_.pop_back();
}

/// Unlike a macro, the body of a call block sees the variables of the place where it stands.
Value Interpreter::call_caller(const Callable& caller, const CallArguments& arguments) {
  const auto block = std::ranges::find(call_blocks_, caller.call_block, &CallBlock::id);
  if (block == call_blocks_.end()) {
    refuse("caller() is used outside its call block");
  }
  budget_.spend(variables_.mark() - block->mark + call_blocks_.size());
  const Variables::Rewind rewind(variables_, block->mark);
  auto open_blocks = std::exchange(call_blocks_, std::vector(call_blocks_.begin(), block + 1));
  Value text = call_macro(*caller.macro, arguments);
  call_blocks_ = std::move(open_blocks);
  return text;
}

}  // namespace wgk::jinja
