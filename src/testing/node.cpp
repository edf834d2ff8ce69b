#include "testing/node.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/names.hpp"

namespace wgk::testing {

void Node::refuse(std::string_view cause) const {
  fail(ErrorCode::invalid_file, "{}: {}", place_, cause);
}

void Node::expect(bool holds, std::string_view what) const {
  if (!holds) {
    refuse(fmt::format("expected {}, found {:.60}", what, json_->dump()));
  }
}

std::optional<Node> Node::find(const std::string& key) const {
  expect(json_->is_object(), "an object");
  const auto found = json_->find(key);
  return found == json_->end() ? std::nullopt : std::optional(Node(*found, place_ + "." + key));
}

Node Node::at(const std::string& key) const {
  const std::optional<Node> found = find(key);
  if (!found) {
    refuse(fmt::format("{:?} is missing", key));
  }
  return *found;
}

const Json::array_t& Node::items() const {
  expect(json_->is_array(), "a list");
  return json_->get_ref<const Json::array_t&>();
}

std::vector<std::pair<std::string, Node>> Node::members(const std::string& key) const {
  std::vector<std::pair<std::string, Node>> result;
  if (const std::optional<Node> object = find(key)) {
    object->expect(object->json_->is_object(), "an object");
    for (const auto& [name, member] : object->json_->get_ref<const Json::object_t&>()) {
      if (name != "$comment") {
        result.emplace_back(name, Node(member, object->place_ + "." + name));
      }
    }
  }
  return result;
}

void Node::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& member : json_->items()) {
    if (member.key() != "$comment" && std::ranges::find(keys, member.key()) == keys.end()) {
      refuse(unknown_name("key", member.key(), keys));
    }
  }
}

std::string Node::text() const {
  expect(json_->is_string(), "a string");
  return json_->get<std::string>();
}

std::optional<double> Node::real(const std::string& key) const {
  const std::optional<Node> found = find(key);
  if (!found) {
    return std::nullopt;
  }
  found->expect(found->json_->is_number(), "a number");
  return found->json_->get<double>();
}

}  // namespace wgk::testing
