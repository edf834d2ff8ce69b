#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/json.hpp"

namespace wgk::testing {

/// A value of a case file that knows its place, for messages.
class Node {
 public:
  Node(const Json& json, std::string place) : json_(&json), place_(std::move(place)) {}

  [[nodiscard]] const Json& json() const { return *json_; }
  [[nodiscard]] const std::string& place() const { return place_; }

  [[noreturn]] void refuse(std::string_view cause) const;
  void expect(bool holds, std::string_view what) const;
  /// A misspelt key would quietly test something else.
  void allow_only(const std::vector<std::string>& keys) const;

  [[nodiscard]] std::optional<Node> find(const std::string& key) const;
  [[nodiscard]] Node at(const std::string& key) const;
  [[nodiscard]] std::optional<double> real(const std::string& key) const;
  /// The members of the object under `key`, which may be missing.
  [[nodiscard]] std::vector<std::pair<std::string, Node>> members(const std::string& key) const;

  [[nodiscard]] const std::vector<Json>& items() const;
  [[nodiscard]] std::string text() const;

 private:
  const Json* json_;
  std::string place_;
};

}  // namespace wgk::testing
