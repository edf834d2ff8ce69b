#pragma once

#include <bitset>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wgk/value.hpp"

namespace wgk::jinja {

class Value;
class Dict;
using List = std::vector<Value>;
using Arguments = std::span<const Value>;
/// A helper. It takes positional arguments only, and the engine normalises its result.
using Function = std::function<Value(Arguments)>;

/// A value of the language. Copies are cheap and share their strings, lists and dicts.
class Value {
 public:
  enum class Kind : std::uint8_t {
    undefined,
    none,
    boolean,
    integer,
    floating,
    string,
    list,
    dict,
    function,
    mutable_namespace,
    callable,  ///< A macro, a built-in function, or a method with its receiver.
  };

  Value() = default;
  template <std::same_as<bool> T>
  Value(T flag) : kind_(Kind::boolean), number_(flag ? 1 : 0) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T number) : kind_(Kind::integer), number_(static_cast<double>(number)) {}
  /// An int if `number` is whole, as when a JavaScript number enters the engine.
  Value(double number);
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items);
  Value(Dict members);

  static Value none() { return {Kind::none, 0}; }
  static Value integer(double number) { return {Kind::integer, number}; }
  static Value floating(double number) { return {Kind::floating, number}; }
  static Value function(Function body);
  /// A list of numbers or strings, such as a shape.
  template <class Range>
  static Value list_of(const Range& items) {
    return List(items.begin(), items.end());
  }
  /// Already normalised. Null becomes none.
  static Value from(const wgk::Value& value);
  /// A list that JavaScript's engine refuses to print or to unpack in a `for`.
  static Value tuple(List items);
  /// For the engine's own kinds. `held` is a value that `object` keeps alive.
  static Value wrap(Kind kind, std::shared_ptr<void> object, const Value& held);

  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  [[nodiscard]] bool is_undefined() const noexcept { return kind_ == Kind::undefined; }
  [[nodiscard]] bool is_none() const noexcept { return kind_ == Kind::none; }
  [[nodiscard]] bool is_nullish() const noexcept { return kind_ <= Kind::none; }
  [[nodiscard]] bool is_bool() const noexcept { return kind_ == Kind::boolean; }
  [[nodiscard]] bool is_int() const noexcept { return kind_ == Kind::integer; }
  [[nodiscard]] bool is_float() const noexcept { return kind_ == Kind::floating; }
  [[nodiscard]] bool is_number() const noexcept { return is_int() || is_float(); }
  [[nodiscard]] bool is_string() const noexcept { return kind_ == Kind::string; }
  [[nodiscard]] bool is_list() const noexcept { return kind_ == Kind::list; }
  [[nodiscard]] bool is_tuple() const noexcept { return tuple_; }
  [[nodiscard]] bool is_dict() const noexcept { return kind_ == Kind::dict; }
  [[nodiscard]] bool is_function() const noexcept { return kind_ == Kind::function; }

  /// Each of these throws `invalid_package` ("expected a list, got none") on another kind.
  [[nodiscard]] double as_number() const {
    if (!is_number()) {
      wrong_kind("a number");
    }
    return number_;
  }
  [[nodiscard]] const std::string& as_string() const;
  [[nodiscard]] const List& as_list() const;
  [[nodiscard]] const Dict& as_dict() const;
  [[nodiscard]] const Function& as_function() const;

  /// Empty unless this is a whole number that fits.
  [[nodiscard]] std::optional<std::int64_t> to_int64() const noexcept;
  /// JavaScript's `Number(x)`: true is 1, and undefined and none are NaN.
  [[nodiscard]] double to_number() const;
  /// What `{% if x %}` sees: empty lists and dicts are false.
  [[nodiscard]] bool truthy() const noexcept;
  /// What `{{ x }}` prints.
  [[nodiscard]] std::string to_string() const;
  /// "a list", "none" and so on, for messages.
  [[nodiscard]] std::string_view kind_name() const noexcept;
  /// This with every whole float an int, as after passing through a derive.
  [[nodiscard]] Value normalized() const;

  /// What a walk over this costs, in steps: a shared list counts each time it occurs.
  [[nodiscard]] std::size_t weight() const noexcept { return weight_; }
  /// The shared string, list, dict or function, whose address is its identity.
  [[nodiscard]] void* object() const noexcept { return object_.get(); }

 private:
  Value(Kind kind, double number) : kind_(kind), number_(number) {}
  [[noreturn]] void wrong_kind(std::string_view expected) const;
  [[nodiscard]] bool is_normal() const noexcept;
  void contain(const Value& item, std::size_t key_bytes = 0);

  Kind kind_ = Kind::undefined;
  std::uint8_t depth_ = 0;
  bool tuple_ = false;
  bool items_normal_ = true;
  std::uint32_t weight_ = 1;
  double number_ = 0;
  std::shared_ptr<void> object_;
};

/// A view of a key with its hash. A `constexpr Name` costs nothing to look up with.
struct Name {
  constexpr Name(std::string_view name) : text(name) {
    for (const char c : name) {
      hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
    }
  }
  constexpr Name(const char* name) : Name(std::string_view(name)) {}
  Name(const std::string& name) : Name(std::string_view(name)) {}
  constexpr Name(std::string_view name, std::uint32_t known_hash) : text(name), hash(known_hash) {}

  std::string_view text;
  std::uint32_t hash = 2166136261U;
};

/// Members in the order of their first insertion.
class Dict {
 public:
  struct Member {
    std::string key;
    Value value;
  };

  Dict() = default;
  Dict(std::initializer_list<Member> members);

  void set(Name key, Value value);
  /// Null if absent. The pointer lasts until the next `set`.
  [[nodiscard]] const Value* find(Name key) const noexcept;
  void reserve(std::size_t count);

  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }
  [[nodiscard]] bool empty() const noexcept { return members_.empty(); }
  [[nodiscard]] auto begin() const noexcept { return members_.begin(); }
  [[nodiscard]] auto end() const noexcept { return members_.end(); }

 private:
  struct Slot {
    std::uint32_t hash;
    std::uint32_t position;
  };
  struct Place {
    std::size_t slot;
    bool found;
  };
  [[nodiscard]] Place locate(Name key) const noexcept;

  std::vector<Member> members_;
  /// Sorted by hash and key, so that no choice of keys makes a lookup slow.
  std::vector<Slot> slots_;
};

/// Variables. A parent must outlive its children, and evaluation changes neither.
class Scope {
 public:
  Scope() = default;
  explicit Scope(const Scope* parent) : parent_(parent) {}

  void set(Name name, Value value) {
    variables_.set(name, std::move(value));
    hashes_[name.hash % hash_bits] = true;
  }
  void reserve(std::size_t more) { variables_.reserve(variables_.size() + more); }
  /// Null if neither this scope nor an ancestor has the name.
  [[nodiscard]] const Value* find(Name name) const noexcept {
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
      if (const Value* value =
              scope->hashes_[name.hash % hash_bits] ? scope->variables_.find(name) : nullptr) {
        return value;
      }
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t hash_bits = 1024;

  const Scope* parent_ = nullptr;
  Dict variables_;
  /// A lookup passes most scopes without a search.
  std::bitset<hash_bits> hashes_;
};

}  // namespace wgk::jinja
