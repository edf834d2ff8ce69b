#pragma once

#include <string>
#include <string_view>

#include "jinja/budget.hpp"
#include "jinja/value.hpp"

namespace wgk::jinja {

struct JsonStyle {
  std::size_t indent = 0;
  bool ascii = false;
  bool sort_keys = false;
  std::string_view item_separator = ", ";
  std::string_view key_separator = ": ";
  std::string_view undefined = "null";
};

void append_json(std::string& out, const Value& value, const JsonStyle& style, Budget& budget);

/// Appends what `{{ value }}` shows.
void print(std::string& out, const Value& value, Budget& budget);

/// Appends what `~` and `join` see, which is JavaScript's `String(x)`: no `.0`, and no brackets.
void append_coerced(std::string& out, const Value& value, Budget& budget);
std::string coerce_to_text(const Value& value, Budget& budget);

/// The members of a dict or a namespace, or null.
inline const Dict* members_of(const Value& value) {
  const bool has_members = value.is_dict() || value.kind() == Value::Kind::mutable_namespace;
  return has_members ? static_cast<const Dict*>(value.object()) : nullptr;
}

}  // namespace wgk::jinja
