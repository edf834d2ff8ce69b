#include "package/node.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "core/storage.hpp"
#include "package/limits.hpp"

namespace wgk::package {
namespace {

// Upstream's loader is JavaScript, where every object already has these.
constexpr auto prototype_members = std::to_array<std::string_view>(
    {"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString",
     "toString", "valueOf", "__proto__", "__defineGetter__", "__defineSetter__", "__lookupGetter__",
     "__lookupSetter__"});

constexpr double largest_exact_number = 9007199254740992.0;

std::vector<std::string> to_strings(Words words) { return {words.begin(), words.end()}; }

}  // namespace

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         std::ranges::all_of(text, is_word_character);
}

void Node::refuse(std::string_view cause, ErrorCode code) const {
  fail(code, "{}: {}{}{}", file_, path_, path_.empty() ? "" : ": ", cause);
}

void Node::limit(std::string_view what, std::size_t count, std::size_t limit) const {
  if (count > limit) {
    refuse(fmt::format("{} {}, over the limit of {}", count, what, limit),
           ErrorCode::limit_exceeded);
  }
}

void Node::expect(bool holds, std::string_view expected) const {
  if (holds) {
    return;
  }
  const std::string_view structure = is_list() ? "a list" : "an object";
  refuse(fmt::format("expected {}, got {:.80}", expected,
                     json_->is_structured() ? std::string(structure) : to_string(value())));
}

Node Node::child(const std::string& key, const Json& json) const {
  limit("bytes in a key", key.size(), limits::name_bytes);
  return {json, file_, path_.empty() ? key : path_ + "." + key, key};
}

std::string Node::name() const {
  if (!is_identifier(key_)) {
    refuse("a name is made of letters, digits and _, and does not start with a digit");
  }
  return key();
}

bool Node::is_string() const { return json_->is_string(); }
bool Node::is_list() const { return json_->is_array(); }
bool Node::is_object() const { return json_->is_object(); }

void Node::allow_keys(Words keys) const {
  expect(is_object(), "an object");
  for (const auto& [key, member] : json_->get_ref<const Json::object_t&>()) {
    if (key == "$comment") {
      child(key, member).expect(member.is_string(), "a string");
    } else if (std::ranges::find(keys, key) == keys.end()) {
      refuse(unknown_name("key", key, to_strings(keys)));
    }
  }
}

std::optional<Node> Node::find(std::string_view key) const {
  expect(is_object(), "an object");
  for (const auto& [name, member] : json_->get_ref<const Json::object_t&>()) {
    if (name == key) {
      return child(name, member);
    }
  }
  return std::nullopt;
}

Node Node::at(std::string_view key) const {
  std::optional<Node> found = find(key);
  if (!found) {
    refuse(fmt::format("the key \"{}\" is missing", key));
  }
  return *std::move(found);
}

std::vector<Node> Node::members() const {
  expect(is_object(), "an object");
  limit("members", json_->size(), limits::members);
  std::vector<Node> nodes;
  nodes.reserve(json_->size());
  for (const auto& [key, member] : json_->get_ref<const Json::object_t&>()) {
    if (key == "$comment") {
      child(key, member).expect(member.is_string(), "a string");
    } else if (std::ranges::count(prototype_members, key) != 0) {
      refuse(fmt::format("the key \"{}\" is reserved", key));
    } else {
      nodes.push_back(child(key, member));
    }
  }
  return nodes;
}

std::vector<Node> Node::items() const {
  expect(is_list(), "a list");
  limit("members", json_->size(), limits::members);
  std::vector<Node> nodes;
  nodes.reserve(json_->size());
  for (const Json& item : *json_) {
    nodes.emplace_back(item, file_, fmt::format("{}[{}]", path_, nodes.size()));
  }
  return nodes;
}

std::vector<Node> Node::nonempty_items() const {
  std::vector<Node> nodes = items();
  if (nodes.empty()) {
    refuse("the list may not be empty");
  }
  return nodes;
}

std::vector<Node> Node::members_of(std::string_view key) const {
  const std::optional<Node> found = find(key);
  return found ? found->members() : std::vector<Node>{};
}

std::vector<Node> Node::items_of(std::string_view key) const {
  const std::optional<Node> found = find(key);
  return found ? found->items() : std::vector<Node>{};
}

std::vector<Node> Node::nonempty_items_of(std::string_view key) const {
  const std::optional<Node> found = find(key);
  return found ? found->nonempty_items() : std::vector<Node>{};
}

std::string Node::text_of(std::string_view key) const {
  const std::optional<Node> found = find(key);
  return found ? found->text() : std::string();
}

bool Node::flag_of(std::string_view key, bool fallback) const {
  const std::optional<Node> found = find(key);
  if (!found) {
    return fallback;
  }
  found->expect(found->json_->is_boolean(), "true or false");
  return found->json_->get<bool>();
}

const std::string& Node::text() const {
  expect(is_string(), "a string");
  return json_->get_ref<const std::string&>();
}

const std::string& Node::short_text() const {
  limit("bytes in a name", text().size(), limits::name_bytes);
  return text();
}

const std::string& Node::identifier() const {
  expect(is_identifier(short_text()), "a name of letters, digits and _");
  return text();
}

double Node::number() const {
  expect(json_->is_number(), "a number");
  return json_->get<double>();
}

std::uint64_t Node::whole_number(std::uint64_t least) const {
  const double found = number();
  expect(found == std::floor(found) && found >= static_cast<double>(least) &&
             found <= largest_exact_number,
         fmt::format("a whole number from {} to 2^53", least));
  return static_cast<std::uint64_t>(found);
}

DType Node::dtype() const {
  const std::optional<DType> found = parse_dtype(text());
  if (!found) {
    refuse(unknown_name("dtype", text(), dtype_names()));
  }
  return *found;
}

Value Node::value() const {
  if (is_object()) {
    Value::Record record;
    for (const Node& member : members()) {
      record.emplace_back(member.key(), member.value());
    }
    return record;
  }
  if (is_list()) {
    Value::List list;
    for (const Node& item : items()) {
      list.push_back(item.value());
    }
    return list;
  }
  return to_value(*json_);
}

std::size_t Node::choice(std::string_view kind, Words choices) const {
  const auto* found = std::ranges::find(choices, text());
  if (found == choices.end()) {
    refuse(unknown_name(kind, text(), to_strings(choices)));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace wgk::package
