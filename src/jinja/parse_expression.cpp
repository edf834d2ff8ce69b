#include <algorithm>
#include <array>

#include "jinja/parser.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

enum Precedence : std::uint8_t {
  disjunction,
  conjunction,
  negated,
  comparison,
  sum,
  product,
  exponentiation,
};

struct Infix {
  std::string_view spelling;
  Operator op;
  Precedence precedence;
};

constexpr auto infixes = std::to_array<Infix>({
    {"or", Operator::logical_or, disjunction},
    {"and", Operator::logical_and, conjunction},
    {"==", Operator::equal, comparison},
    {"!=", Operator::not_equal, comparison},
    {"<", Operator::less, comparison},
    {"<=", Operator::less_equal, comparison},
    {">", Operator::greater, comparison},
    {">=", Operator::greater_equal, comparison},
    {"in", Operator::in, comparison},
    {"not", Operator::not_in, comparison},
    {"+", Operator::add, sum},
    {"-", Operator::subtract, sum},
    {"~", Operator::concatenate, sum},
    {"*", Operator::multiply, product},
    {"/", Operator::divide, product},
    {"//", Operator::floor_divide, product},
    {"%", Operator::remainder, product},
    {"**", Operator::power, exponentiation},
});

const Infix* find_infix(const Token& token) {
  const auto found = std::ranges::find_if(infixes, [&](const Infix& infix) {
    return token.text.starts_with(infix.spelling[0]) && token.is(infix.spelling);
  });
  return found != infixes.end() ? &*found : nullptr;
}

}  // namespace

Node Parser::expression() {
  Node node = binary(disjunction);
  if (accept("if")) {
    const Level level = enter_operator();
    wrap(node, make(Kind::conditional));
    adopt(node, binary(disjunction));
    if (accept("else")) {
      adopt(node, expression());
    }
  }
  return node;
}

Node Parser::sequence() {
  Node node = expression();
  if (token_.is(",")) {
    wrap(node, make(Kind::tuple));
    while (accept(",")) {
      adopt(node, expression());
    }
  }
  return node;
}

Node Parser::binary(int loosest) {
  Node node = loosest <= negated && token_.is("not") ? negation() : operand();
  while (const Infix* infix = find_infix(token_)) {
    if (infix->precedence < loosest || (infix->op == Operator::not_in && !peek().is("in"))) {
      break;
    }
    if (advance().is("not")) {
      advance();
    }
    const Level level = enter_operator();
    wrap(node, make(Kind::binary));
    node.op = infix->op;
    adopt(node, binary(infix->precedence + 1));
  }
  return node;
}

Node Parser::negation() {
  const Level level = enter_operator();
  Node node = make(Kind::logical_not);
  advance();
  adopt(node, binary(negated));
  return node;
}

Node Parser::operand() {
  Node node = signed_operand();
  while (accept("|")) {
    add_filter(node);
  }
  while (accept("is")) {
    add_test(node);
  }
  return node;
}

Node Parser::signed_operand() {
  if (!token_.is("-") && !token_.is("+")) {
    Node node = primary();
    add_postfixes(node);
    return node;
  }
  const Level level = enter_operator();
  Node node = make(Kind::sign);
  node.op = advance().is("-") ? Operator::subtract : Operator::add;
  adopt(node, signed_operand());
  return node;
}

void Parser::add_postfixes(Node& node) {
  while (true) {
    if (accept(".")) {
      add_member(node);
    } else if (accept("[")) {
      add_subscript(node);
    } else if (token_.is("(")) {
      wrap(node, make(Kind::call));
      add_arguments(node);
    } else {
      return;
    }
  }
}

void Parser::add_member(Node& node) {
  if (token_.kind == Token::Kind::number) {
    wrap(node, make(Kind::index));
    adopt(node, number());
  } else {
    wrap(node, make_named(Kind::member, expect_name()));
  }
}

void Parser::add_subscript(Node& node) {
  const Level level = enter_brackets();
  wrap(node, make(Kind::index));
  adopt(node, token_.is(":") ? make_constant({}) : expression());
  if (token_.is(":")) {
    node.kind = Kind::slice;
    for (int part = 0; part < 2; ++part) {
      const bool given = accept(":") && !token_.is(":") && !token_.is("]");
      adopt(node, given ? expression() : make_constant({}));
    }
  }
  expect("]");
}

void Parser::add_filter(Node& node) {
  wrap(node, make_named(Kind::filter, expect_name()));
  node.bracketed = token_.is("(");
  node.filter = find_filter(node.name().text, node.bracketed);
  if (node.bracketed) {
    add_arguments(node);
  }
}

void Parser::add_test(Node& node) {
  const bool inverted = accept("not");
  wrap(node, make_named(Kind::test, expect_name()));
  node.test = find_test(node.name().text);
  if (inverted) {
    wrap(node, make(Kind::logical_not));
  }
}

// As in JavaScript's engine, the commas between arguments and between items are optional.
void Parser::add_arguments(Node& call) {
  const Level level = enter_brackets();
  expect("(");
  bool after_keyword = false;
  bool after_spread = false;
  while (!accept(")")) {
    adopt(call, argument());
    accept(",");
    const Kind kind = call.children.back().kind;
    if (kind == Kind::keyword_spread && !token_.is(")")) {
      refuse("a ** argument must come last");
    }
    const bool named = kind == Kind::keyword || kind == Kind::keyword_spread;
    if (!named && (after_spread || (after_keyword && kind != Kind::spread))) {
      refuse("positional arguments must come before * and keyword arguments");
    }
    after_keyword = after_keyword || named;
    after_spread = after_spread || kind == Kind::spread;
  }
}

Node Parser::argument() {
  Node node;
  if (token_.is("*") || token_.is("**")) {
    node = make(advance().is("*") ? Kind::spread : Kind::keyword_spread);
  } else if (token_.kind == Token::Kind::name && peek().is("=")) {
    node = make_named(Kind::keyword, expect_name());
    advance();
  } else {
    return expression();
  }
  adopt(node, expression());
  return node;
}

Node Parser::primary() {
  if (token_.kind == Token::Kind::name) {
    return named_value();
  }
  if (token_.kind == Token::Kind::number) {
    return number();
  }
  if (token_.kind == Token::Kind::string) {
    std::string text;
    while (token_.kind == Token::Kind::string) {
      text += unescape(advance());
    }
    return make_constant(std::move(text));
  }
  const Level level = enter_brackets();
  if (accept("[")) {
    return collection(Kind::list, "]");
  }
  if (accept("{")) {
    return collection(Kind::dict, "}");
  }
  if (!accept("(")) {
    unexpected("a value");
  }
  Node node = sequence();
  expect(")");
  return node;
}

Node Parser::named_value() {
  const std::string_view name = expect_name();
  if (name == "true" || name == "True") {
    return make_constant(true);
  }
  if (name == "false" || name == "False") {
    return make_constant(false);
  }
  if (name == "none" || name == "None") {
    return make_constant(Value::none());
  }
  return make_symbol(Kind::variable, name);
}

Node Parser::number() {
  const std::string_view digits = advance().text;
  const bool is_float = digits.find('.') != std::string_view::npos;
  return make_constant((is_float ? Value::floating : Value::integer)(parse_number(digits)));
}

Node Parser::collection(Kind kind, std::string_view closing) {
  Node node = make(kind);
  while (!accept(closing)) {
    adopt(node, expression());
    if (kind == Kind::dict) {
      expect(":");
      adopt(node, expression());
    }
    accept(",");
  }
  return node;
}

}  // namespace wgk::jinja
