#pragma once

#include <cstdint>
#include <vector>

#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/value.hpp"

namespace wgk::jinja {

struct Node {
  /// The comments list the children.
  enum class Kind : std::uint8_t {
    constant,
    variable,
    list,            ///< items...
    tuple,           ///< items...
    dict,            ///< key, value, key, value...
    member,          ///< object
    index,           ///< object, key
    slice,           ///< object, start, stop, step
    call,            ///< callee, arguments...
    filter,          ///< operand, arguments...; as a statement, the operand is a block
    test,            ///< operand
    sign,            ///< operand
    logical_not,     ///< operand
    binary,          ///< left, right
    conditional,     ///< value, condition, and the other value if there is an `else`
    keyword,         ///< value; a `name=value` argument
    spread,          ///< list; a `*list` argument
    keyword_spread,  ///< dict; a `**dict` argument
    block,           ///< statements...
    text,
    output,      ///< value
    branch,      ///< condition, block, condition, block..., and a last block if there is an `else`
    loop,        ///< target, items, block, `else` block, and the condition if there is one
    assignment,  ///< target, value
    assignment_block,  ///< target, block
    macro,             ///< block, parameters...
    parameter,         ///< the default, if there is one
    call_block,        ///< call, macro
    break_loop,
    continue_loop,
  };

  Kind kind = Kind::constant;
  Operator op = Operator::add;
  bool bracketed = false;
  bool takes_varargs = false;
  bool takes_kwargs = false;
  std::uint16_t height = 1;
  /// Where in the source it starts.
  std::uint32_t offset = 0;
  /// For a variable, a parameter or a macro: the number of its name.
  std::uint32_t symbol = 0;
  std::uint32_t hash = 0;
  /// A constant, a text or a name.
  Value value;
  /// Null if unknown, which is an error only when reached.
  const Builtin* filter = nullptr;
  Test test = nullptr;
  std::vector<Node> children;

  [[nodiscard]] Name name() const { return {value.as_string(), hash}; }
};

/// The names that statements bind without spelling them, which open every template's symbols.
enum Symbol : std::uint8_t { loop_symbol, caller_symbol, varargs_symbol, kwargs_symbol };

struct Program {
  Node root;
  /// The number of each name in a template. An expression binds none, and has none.
  Dict symbols;
};

/// Both throw `SyntaxError`.
Program parse_expression(std::string_view source);
Program parse_template(std::string_view source);

}  // namespace wgk::jinja
