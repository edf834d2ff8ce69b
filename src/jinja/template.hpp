#pragma once

#include <memory>
#include <string>

#include "jinja/outside_names.hpp"
#include "jinja/source.hpp"
#include "jinja/value.hpp"
#include "wgk/error.hpp"

namespace wgk::jinja {

class Budget;

/// Thrown by `raise_exception(message)`. `what()` is the package's message and nothing else.
class Raised : public Error {
 public:
  explicit Raised(const std::string& message) : Error(ErrorCode::unsupported, message) {}
};

/// A parsed template. Copies share the parse, and many threads may render it at once.
/// Every failure but `Raised` is a `wgk::Error` whose message starts with "file:line: ".
class Template {
 public:
  explicit Template(Source source);

  /// `range`, `namespace` and `raise_exception` are built in, unless `scope` has those names.
  /// The steps taken are added to `shared`. The scope's functions must be pure.
  [[nodiscard]] std::string render(const Scope& scope, Budget* shared = nullptr) const;

  [[nodiscard]] const Source& source() const noexcept;
  /// Whether it reads or binds a variable of this name.
  [[nodiscard]] bool mentions(Name name) const noexcept;
  [[nodiscard]] OutsideNames outside_names() const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace wgk::jinja
