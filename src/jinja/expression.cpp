#include "jinja/expression.hpp"

#include <algorithm>

#include "jinja/interpreter.hpp"
#include "jinja/lexer.hpp"

namespace wgk::jinja {
namespace {

/// Maps each name to whether it has occurred only under a test of being defined.
void collect_names(const Node& node, bool tested, Dict& names) {
  if (node.kind == Node::Kind::variable) {
    const Value* so_far = names.find(node.name());
    names.set(node.name(), tested && (so_far == nullptr || so_far->truthy()));
  }
  const bool guards = node.kind == Node::Kind::test &&
                      (node.name().text == "defined" || node.name().text == "undefined");
  for (const Node& child : node.children) {
    collect_names(child, tested || guards, names);
  }
}

}  // namespace

struct Expression::Parsed {
  std::string source;
  Program program;
  std::vector<FreeName> free_names;
};

Expression::Expression(std::string_view source) {
  auto parsed = std::make_shared<Parsed>();
  try {
    parsed->program = parse_expression(source);
  } catch (const SyntaxError& error) {
    fail(error.code(), "column {}: {}", error.offset() + 1, error.what());
  }
  parsed->source = source;
  Dict names;
  collect_names(parsed->program.root, false, names);
  for (const auto& [name, only_tested] : names) {
    parsed->free_names.push_back({name, only_tested.truthy()});
    hashes_[parsed->free_names.back().hash % hashes_.size()] = true;
  }
  parsed_ = std::move(parsed);
}

Value Expression::evaluate(const Scope& scope, Budget* shared) const {
  const Program& program = parsed_->program;
  return Interpreter(program, scope, limits::expression_steps, shared).evaluate(program.root);
}

const std::vector<FreeName>& Expression::free_names() const noexcept { return parsed_->free_names; }

bool Expression::mentions(Name name) const noexcept {
  return hashes_[name.hash % hashes_.size()] &&
         std::ranges::any_of(parsed_->free_names, [&](const FreeName& free) {
           return free.hash == name.hash && free.name == name.text;
         });
}

const std::string& Expression::source() const noexcept { return parsed_->source; }

}  // namespace wgk::jinja
