#include "jinja/parser.hpp"

#include <algorithm>

namespace wgk::jinja {
namespace {

std::string describe(const Token& token) {
  switch (token.kind) {
    case Token::Kind::end:
      return "the end";
    case Token::Kind::string:
      return "a string";
    default:
      return fmt::format("{:?}", token.text.substr(0, limits::name_bytes));
  }
}

}  // namespace

Parser::Level::Level(int& depth, int limit, std::string_view what) : depth_(depth) {
  check_limit(depth + 1, limit, what);
  ++depth_;
}

Parser::Parser(std::string_view source, Lexer::Mode mode)
    : lexer_(source, mode), mode_(mode), token_(lexer_.next()) {
  if (mode == Lexer::Mode::whole_template) {
    symbols_ = {{"loop", int{loop_symbol}},
                {"caller", int{caller_symbol}},
                {"varargs", int{varargs_symbol}},
                {"kwargs", int{kwargs_symbol}}};
  }
}

Program Parser::parse() {
  try {
    Node root = mode_ == Lexer::Mode::expression ? expression() : block({});
    if (token_.kind != Token::Kind::end) {
      unexpected("an operator or the end");
    }
    return {std::move(root), std::move(symbols_)};
  } catch (const SyntaxError&) {
    throw;
  } catch (const Error& error) {
    throw SyntaxError(error.what(), token_.offset, error.code());
  }
}

Token Parser::advance() {
  const Token next = peeked_ ? *peeked_ : lexer_.next();
  peeked_.reset();
  return std::exchange(token_, next);
}

const Token& Parser::peek() {
  if (!peeked_) {
    peeked_ = lexer_.next();
  }
  return *peeked_;
}

bool Parser::accept(std::string_view spelling) {
  if (!token_.is(spelling)) {
    return false;
  }
  advance();
  return true;
}

void Parser::expect(std::string_view spelling) {
  if (!accept(spelling)) {
    unexpected(fmt::format("{:?}", spelling));
  }
}

std::string_view Parser::expect_name() {
  if (token_.kind != Token::Kind::name) {
    unexpected("a name");
  }
  check_limit(token_.text.size(), limits::name_bytes, "bytes in a name");
  return advance().text;
}

void Parser::unexpected(std::string_view wanted) const {
  refuse("expected {}, got {}", wanted, describe(token_));
}

Node Parser::make(Kind kind) const { return {.kind = kind, .offset = token_.offset}; }

Node Parser::make_constant(Value value) const {
  return {.offset = token_.offset, .value = std::move(value)};
}

Node Parser::make_named(Kind kind, std::string_view name) const {
  return {.kind = kind, .offset = token_.offset, .hash = Name(name).hash, .value = name};
}

Node Parser::make_symbol(Kind kind, std::string_view name) {
  Node node = make_named(kind, name);
  if (mode_ == Lexer::Mode::expression) {
    return node;
  }
  if (const Value* known = symbols_.find(node.name())) {
    node.symbol = static_cast<std::uint32_t>(known->as_number());
  } else {
    node.symbol = static_cast<std::uint32_t>(symbols_.size());
    symbols_.set(node.name(), node.symbol);
  }
  varargs_uses_ += node.symbol == varargs_symbol ? 1 : 0;
  kwargs_uses_ += node.symbol == kwargs_symbol ? 1 : 0;
  return node;
}

void Parser::adopt(Node& parent, Node&& child) {
  check_limit(child.height + 1, limits::tree_height, "levels of syntax");
  parent.height = std::max(parent.height, static_cast<std::uint16_t>(child.height + 1));
  parent.children.push_back(std::move(child));
}

void Parser::wrap(Node& operand, Node&& parent) {
  parent.children.reserve(2);
  adopt(parent, std::move(operand));
  operand = std::move(parent);
}

Program parse_expression(std::string_view source) {
  return Parser(source, Lexer::Mode::expression).parse();
}

Program parse_template(std::string_view source) {
  return Parser(source, Lexer::Mode::whole_template).parse();
}

}  // namespace wgk::jinja
