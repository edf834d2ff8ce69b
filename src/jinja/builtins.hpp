#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "jinja/budget.hpp"
#include "jinja/value.hpp"

namespace wgk::jinja {

struct Node;

/// Namespaces may hold each other in cycles or long chains, so one render keeps them all and
/// empties them at its end.
class Namespaces {
 public:
  Namespaces() = default;
  Namespaces(const Namespaces&) = delete;
  Namespaces& operator=(const Namespaces&) = delete;
  ~Namespaces();

  Value create(Dict members);

 private:
  std::vector<std::shared_ptr<Dict>> created_;
};

/// One use of a filter, a method or a built-in function.
struct Call {
  const Value& self;
  Arguments positional;
  const Dict& keywords;
  /// False for a bare filter such as `x | int`.
  bool bracketed;
  Budget& budget;
  Namespaces& namespaces;

  static constexpr std::size_t keyword_only = SIZE_MAX;

  /// The argument given at `position` or as `keyword`, else `fallback`.
  [[nodiscard]] Value argument(std::size_t position, std::string_view keyword,
                               Value fallback = {}) const;
  /// The same for a boolean that defaults to false.
  [[nodiscard]] bool flag(std::size_t position, std::string_view keyword) const;
};

struct Builtin {
  /// Bits of `traits`: the ways to call it, the kinds of `self` it takes, and its cost.
  enum Trait : std::uint16_t {
    bare_filter = 1U << 0U,
    bracketed_filter = 1U << 1U,
    method = 1U << 2U,
    on_boolean = 1U << 3U,
    on_number = 1U << 4U,
    on_string = 1U << 5U,
    on_list = 1U << 6U,
    on_dict = 1U << 7U,
    on_others = 1U << 8U,
    /// It neither walks nor builds values, so their weight is not charged.
    cheap = 1U << 9U,
    filter = bare_filter | bracketed_filter,
    on_scalar = on_boolean | on_number | on_string,
    on_any = on_scalar | on_list | on_dict | on_others,
  };

  std::string_view name;
  Value (*run)(const Call&);
  int traits = on_any;

  /// Checks `self`, charges the budget, and runs.
  [[nodiscard]] Value operator()(const Call& call) const;
};

std::span<const Builtin> string_builtins();
std::span<const Builtin> collection_builtins();

/// Each gives null for an unknown name.
const Builtin* find_filter(std::string_view name, bool bracketed);
const Builtin* find_method(std::string_view name, const Value& self);
const Builtin* find_global(std::string_view name);
using Test = bool (*)(const Value&);
Test find_test(std::string_view name);

/// What a value of kind `callable` points to: a builtin with its receiver, or a macro.
struct Callable {
  const Builtin* builtin = nullptr;
  Value receiver;
  const Node* macro = nullptr;
  /// For `caller`, which run of a call block it belongs to.
  std::uint32_t call_block = 0;
};

Value make_callable(const Callable& callable);
std::size_t weight_of(Arguments values);
/// A count of spaces given as an argument.
std::size_t width_of(const Value& width);
Value length_of(const Value& value, Budget& budget);
Value keys_of(const Dict& dict);
List characters_of(std::string_view text, Budget& budget);

}  // namespace wgk::jinja
