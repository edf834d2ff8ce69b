#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "jinja/budget.hpp"
#include "jinja/value.hpp"

namespace wgk::jinja {

/// What a render took from its scope: a variable, or one member of it. The names lie in the
/// template.
struct Read {
  Name variable;
  std::optional<Name> member;
  Value value;
};

/// A template's latest outputs. Most shapes change only uniforms, so they read the same values and
/// would render the same text.
class Renders {
 public:
  /// It costs `budget` what the render did.
  std::optional<std::string> find(const Scope& scope, Budget* budget);
  void add(std::vector<Read> reads, const std::string& text, std::size_t steps);

 private:
  struct Render {
    std::vector<Read> reads;
    std::string text;
    std::size_t steps;
  };

  std::mutex mutex_;
  std::list<Render> renders_;  ///< The latest first.
};

}  // namespace wgk::jinja
