#include <algorithm>

#include "jinja/parser.hpp"

namespace wgk::jinja {
namespace {

bool is_variable(const Node& node) { return node.kind == Node::Kind::variable; }

bool is_binding(const Node& node) {
  return is_variable(node) ||
         (node.kind == Node::Kind::tuple && std::ranges::all_of(node.children, is_variable));
}

}  // namespace

/// Stops at the name of the tag that ends the block. The last of `endings` is the one that must
/// come.
Node Parser::block(std::initializer_list<std::string_view> endings) {
  Node node = make(Kind::block);
  while (token_.kind != Token::Kind::end) {
    Node child = make(Kind::text);
    if (token_.kind == Token::Kind::text) {
      child.value = advance().text;
    } else if (accept("{{")) {
      child.kind = Kind::output;
      adopt(child, expression());
      expect("}}");
    } else {
      expect("{%");
      if (std::ranges::any_of(endings, [&](std::string_view name) { return token_.is(name); })) {
        return node;
      }
      child = statement();
    }
    adopt(node, std::move(child));
  }
  if (endings.size() > 0) {
    throw SyntaxError(fmt::format("this block has no {{% {} %}}", *std::rbegin(endings)),
                      opening_offset_);
  }
  return node;
}

Node Parser::block_ending_in(std::string_view ending) {
  expect("%}");
  Node node = block({ending});
  advance();
  return node;
}

Node Parser::statement() {
  const Level level = enter_brackets();
  const std::uint32_t outer_offset = std::exchange(opening_offset_, token_.offset);
  Node node;
  if (accept("if")) {
    node = branch();
  } else if (accept("for")) {
    node = loop();
  } else if (accept("set")) {
    node = assignment();
  } else if (accept("macro")) {
    node = macro();
  } else if (accept("call")) {
    node = call_block();
  } else if (accept("filter")) {
    node = filter_block();
  } else if (accept("break")) {
    node = make(Kind::break_loop);
  } else if (accept("continue")) {
    node = make(Kind::continue_loop);
  } else {
    unexpected("if, for, set, macro, call, filter, break, continue or the end of the open block");
  }
  expect("%}");
  node.offset = std::exchange(opening_offset_, outer_offset);
  return node;
}

Node Parser::branch() {
  Node node = make(Kind::branch);
  do {
    const std::uint32_t offset = token_.offset;
    adopt(node, expression());
    node.children.back().offset = offset;
    expect("%}");
    adopt(node, block({"elif", "else", "endif"}));
  } while (accept("elif"));
  if (advance().is("else")) {
    adopt(node, block_ending_in("endif"));
  }
  return node;
}

Node Parser::loop() {
  Node node = make(Kind::loop);
  Node target = primary();
  if (token_.is(",")) {
    wrap(target, make(Kind::tuple));
    while (accept(",")) {
      adopt(target, primary());
    }
  }
  if (!is_binding(target)) {
    refuse("a loop assigns to one or more names");
  }
  adopt(node, std::move(target));
  expect("in");

  Node items = expression();
  const bool filtered = items.kind == Kind::conditional && items.children.size() == 2;
  std::vector<Node> parts = filtered ? std::move(items.children) : std::vector<Node>();
  adopt(node, std::move(filtered ? parts[0] : items));
  expect("%}");
  adopt(node, block({"else", "endfor"}));
  adopt(node, advance().is("else") ? block_ending_in("endfor") : make(Kind::block));
  if (filtered) {
    adopt(node, std::move(parts[1]));
  }
  return node;
}

Node Parser::assignment() {
  Node node = make(Kind::assignment);
  Node target = sequence();
  if (!is_binding(target) && target.kind != Kind::member) {
    refuse("set assigns to one or more names, or to a member of a namespace");
  }
  adopt(node, std::move(target));
  if (accept("=")) {
    adopt(node, sequence());
  } else {
    node.kind = Kind::assignment_block;
    adopt(node, block_ending_in("endset"));
  }
  return node;
}

Node Parser::macro() {
  Node node = make_symbol(Kind::macro, expect_name());
  add_macro_body(node, parameters(), "endmacro");
  return node;
}

Node Parser::call_block() {
  std::vector<Node> caller_parameters = token_.is("(") ? parameters() : std::vector<Node>();
  Node node = make_symbol(Kind::variable, expect_name());
  wrap(node, make(Kind::call));
  add_arguments(node);
  wrap(node, make(Kind::call_block));
  Node caller = make_named(Kind::macro, "caller");
  add_macro_body(caller, std::move(caller_parameters), "endcall");
  adopt(node, std::move(caller));
  return node;
}

Node Parser::filter_block() {
  Node node = make(Kind::block);
  add_filter(node);
  // The operand comes after the filter here, so it takes the place of the empty block.
  adopt(node, block_ending_in("endfilter"));
  std::swap(node.children.front(), node.children.back());
  node.children.pop_back();
  return node;
}

std::vector<Node> Parser::parameters() {
  expect("(");
  std::vector<Node> list;
  Dict seen;
  while (!accept(")")) {
    Node parameter = make_symbol(Kind::parameter, expect_name());
    if (seen.find(parameter.name()) != nullptr) {
      refuse(R"(the parameter "{}" occurs twice)", parameter.name().text);
    }
    seen.set(parameter.name(), {});
    if (accept("=")) {
      adopt(parameter, expression());
    } else if (!list.empty() && !list.back().children.empty()) {
      refuse(R"(the parameter "{}" needs a default, as the one before it has one)",
             parameter.name().text);
    }
    list.push_back(std::move(parameter));
    accept(",");
  }
  return list;
}

/// A macro takes extra arguments only if its body mentions `varargs` or `kwargs`.
void Parser::add_macro_body(Node& macro, std::vector<Node> parameters, std::string_view ending) {
  const std::size_t varargs_before = varargs_uses_;
  const std::size_t kwargs_before = kwargs_uses_;
  adopt(macro, block_ending_in(ending));
  macro.takes_varargs = varargs_uses_ > varargs_before;
  macro.takes_kwargs = kwargs_uses_ > kwargs_before;
  for (Node& parameter : parameters) {
    macro.takes_varargs = macro.takes_varargs && parameter.symbol != varargs_symbol;
    macro.takes_kwargs = macro.takes_kwargs && parameter.symbol != kwargs_symbol;
    adopt(macro, std::move(parameter));
  }
}

}  // namespace wgk::jinja
