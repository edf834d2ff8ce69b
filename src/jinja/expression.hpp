#pragma once

#include <bitset>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jinja/value.hpp"

namespace wgk::jinja {

class Budget;

struct FreeName {
  std::string name;
  /// The name occurs only under `is defined` or `is undefined`.
  bool only_tested = false;
  std::uint32_t hash = Name(name).hash;
};

/// A parsed expression. Copies share the parse, and many threads may evaluate it at once.
/// Failures are `wgk::Error`s (`invalid_package` or `limit_exceeded`, or whatever a helper throws)
/// that do not repeat the source: the caller says which expression it was.
class Expression {
 public:
  explicit Expression(std::string_view source);

  /// A name that `scope` lacks is undefined. The result is not normalised. The steps taken
  /// are added to `shared`.
  [[nodiscard]] Value evaluate(const Scope& scope, Budget* shared = nullptr) const;

  /// Each variable and helper once, in order of appearance. `true`, `false` and `none` are
  /// literals.
  [[nodiscard]] const std::vector<FreeName>& free_names() const noexcept;
  [[nodiscard]] bool mentions(Name name) const noexcept;
  [[nodiscard]] const std::string& source() const noexcept;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
  std::bitset<128> hashes_;  ///< Of the free names, so that most others need no search.
};

}  // namespace wgk::jinja
