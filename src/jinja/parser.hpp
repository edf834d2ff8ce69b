#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "jinja/lexer.hpp"
#include "jinja/syntax.hpp"

namespace wgk::jinja {

/// Recursive descent. Its parts are in parser.cpp, parse_expression.cpp and parse_statement.cpp.
class Parser {
 public:
  Parser(std::string_view source, Lexer::Mode mode);

  Program parse();

 private:
  using Kind = Node::Kind;

  /// Counts one level of recursion while it lives.
  class Level {
   public:
    Level(int& depth, int limit, std::string_view what);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    int& depth_;
  };
  Level enter_brackets() { return {nesting_, limits::nesting, "nested brackets and blocks"}; }
  Level enter_operator() { return {operators_, limits::tree_height, "levels of syntax"}; }

  Token advance();
  const Token& peek();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  std::string_view expect_name();
  [[noreturn]] void unexpected(std::string_view wanted) const;

  [[nodiscard]] Node make(Kind kind) const;
  [[nodiscard]] Node make_constant(Value value) const;
  [[nodiscard]] Node make_named(Kind kind, std::string_view name) const;
  Node make_symbol(Kind kind, std::string_view name);
  static void adopt(Node& parent, Node&& child);
  /// Makes `operand` the first child of `parent`, and puts `parent` in its place.
  static void wrap(Node& operand, Node&& parent);

  Node expression();
  Node sequence();
  Node binary(int loosest);
  Node negation();
  Node operand();
  Node signed_operand();
  void add_postfixes(Node& node);
  void add_member(Node& node);
  void add_subscript(Node& node);
  void add_filter(Node& node);
  void add_test(Node& node);
  void add_arguments(Node& call);
  Node argument();
  Node primary();
  Node named_value();
  Node number();
  Node collection(Kind kind, std::string_view closing);

  Node block(std::initializer_list<std::string_view> endings);
  Node block_ending_in(std::string_view ending);
  Node statement();
  Node branch();
  Node loop();
  Node assignment();
  Node macro();
  Node call_block();
  Node filter_block();
  std::vector<Node> parameters();
  void add_macro_body(Node& macro, std::vector<Node> parameters, std::string_view ending);

  Lexer lexer_;
  Lexer::Mode mode_;
  Token token_;
  std::optional<Token> peeked_;
  Dict symbols_;
  /// Where the innermost open statement starts.
  std::uint32_t opening_offset_ = 0;
  int nesting_ = 0;
  int operators_ = 0;
  std::size_t varargs_uses_ = 0;
  std::size_t kwargs_uses_ = 0;
};

}  // namespace wgk::jinja
