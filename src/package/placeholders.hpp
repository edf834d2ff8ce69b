#pragma once

#include <map>
#include <optional>
#include <string>

#include "package/node.hpp"

namespace wgk::package {

using Placeholders = std::map<std::string, const Json*, std::less<>>;

/// Makes each key of `record` a placeholder, in place of any of that name.
void add_placeholders(const Node& record, Placeholders& values);

/// Replaces `{name}` in strings and keys. All that one filler makes counts against one limit.
class Filler {
 public:
  /// `pattern` is an object.
  Json fill(const Node& pattern, const Placeholders& values);

 private:
  Json fill_value(const Json& json, int depth);
  Json fill_list(const Json& list, int depth);
  Json fill_object(const Json& object, int depth);
  std::string fill_text(std::string_view text, int depth);
  const Json& look_up(std::string_view name, int depth);
  void charge(std::size_t bytes);

  const Node* pattern_ = nullptr;
  const Placeholders* values_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Replaces each family in the manifest's `variants` with its members. False if it had none.
bool expand_variant_families(Json& manifest, std::string_view file);

}  // namespace wgk::package
