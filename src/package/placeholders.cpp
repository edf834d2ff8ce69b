#include "package/placeholders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/names.hpp"
#include "package/limits.hpp"

namespace wgk::package {
namespace {

// A value may hold placeholders of its own.
constexpr int max_indirection = 4;
// About what one JSON value takes in memory.
constexpr std::size_t value_bytes = 64;

// The name in a `{name}` at the start of `text`, or nothing.
std::string_view leading_placeholder(std::string_view text) {
  if (!text.starts_with('{')) {
    return {};
  }
  const std::string_view name(text.begin() + 1,
                              std::find_if_not(text.begin() + 1, text.end(), is_word_character));
  return is_identifier(name) && text.substr(name.size() + 1).starts_with('}') ? name : "";
}

std::string_view whole_placeholder(const Json& json) {
  if (!json.is_string()) {
    return {};
  }
  const auto& text = json.get_ref<const std::string&>();
  const std::string_view name = leading_placeholder(text);
  return name.size() + 2 == text.size() ? name : "";
}

}  // namespace

void add_placeholders(const Node& record, Placeholders& values) {
  for (const Node& member : record.members()) {
    values[member.key()] = &member.json();
  }
}

Json Filler::fill(const Node& pattern, const Placeholders& values) {
  pattern_ = &pattern;
  values_ = &values;
  charge(values.size() * value_bytes);
  return fill_value(pattern.json(), 0);
}

void Filler::charge(std::size_t bytes) {
  bytes_ += bytes;
  pattern_->limit("bytes after expansion", bytes_, limits::expansion_bytes);
}

const Json& Filler::look_up(std::string_view name, int depth) {
  const auto found = values_->find(name);
  if (found == values_->end()) {
    std::vector<std::string> known;
    for (const auto& value : *values_) {
      known.push_back(value.first);
    }
    pattern_->refuse(unknown_name("placeholder", name, known));
  }
  if (depth >= max_indirection) {
    pattern_->refuse(fmt::format("the placeholder {{{}}} refers to itself, or is {} levels deep",
                                 name, max_indirection));
  }
  return *found->second;
}

Json Filler::fill_value(const Json& json, int depth) {
  charge(value_bytes);
  if (const std::string_view name = whole_placeholder(json); !name.empty()) {
    return fill_value(look_up(name, depth), depth + 1);
  }
  if (json.is_string()) {
    return fill_text(json.get_ref<const std::string&>(), depth);
  }
  if (json.is_array()) {
    return fill_list(json, depth);
  }
  return json.is_object() ? fill_object(json, depth) : json;
}

Json Filler::fill_list(const Json& list, int depth) {
  Json::array_t items;
  for (const Json& item : list) {
    Json filled = fill_value(item, depth);
    if (filled.is_array() && item.is_string()) {
      std::move(filled.begin(), filled.end(), std::back_inserter(items));
    } else if (!filled.is_null() || item.is_null()) {
      items.push_back(std::move(filled));
    }
  }
  return items;
}

Json Filler::fill_object(const Json& object, int depth) {
  Json::object_t members;
  members.reserve(object.size());
  std::set<std::string_view> seen;
  for (const auto& [key, member] : object.get_ref<const Json::object_t&>()) {
    if (key == "$comment" && member.is_string()) {
      charge(value_bytes + member.get_ref<const std::string&>().size());
      members.emplace_back(key, member);
    } else if (Json filled = fill_value(member, depth); !filled.is_null() || member.is_null()) {
      const std::string& name =
          members.emplace_back(fill_text(key, depth), std::move(filled)).first;
      if (!seen.insert(name).second) {
        pattern_->refuse(fmt::format("placeholders make the key {:?} twice", name));
      }
    }
  }
  return members;
}

std::string Filler::fill_text(std::string_view text, int depth) {
  charge(text.size());
  std::string filled;
  for (std::size_t brace = text.find('{'); brace != std::string::npos; brace = text.find('{')) {
    const std::string_view name = leading_placeholder(text.substr(brace));
    if (name.empty()) {
      filled += text.substr(0, brace + 1);
      text.remove_prefix(brace + 1);
      continue;
    }
    const Json value = fill_value(look_up(name, depth), depth + 1);
    if (value.is_null()) {
      pattern_->refuse(fmt::format("the placeholder {{{}}} is null inside a longer string", name));
    }
    filled += text.substr(0, brace);
    filled += value.is_string() ? value.get<std::string>() : to_string(to_value(value));
    text.remove_prefix(brace + name.size() + 2);
  }
  return filled += text;
}

}  // namespace wgk::package
