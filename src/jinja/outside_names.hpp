#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace wgk::jinja {

struct Node;

/// What a template counts on its scope for.
struct OutsideNames {
  struct Read {
    std::string name;
    std::string member;  ///< Of `name.member`, or empty.
    std::size_t offset = 0;
    /// Whether every render reads it, and not merely as a condition.
    bool is_always_read = false;
  };

  /// Each once, in order of appearance. Scoping is dynamic, so a name that the template binds
  /// anywhere is left out, as is one that it anywhere tests with `is defined` or gives a `default`.
  std::vector<Read> reads;
  /// The names that the template binds itself.
  std::set<std::string> bound;
};

OutsideNames outside_names(const Node& root);

}  // namespace wgk::jinja
