#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"
#include "wgk/types.hpp"

namespace wgk::package {

using Words = std::initializer_list<std::string_view>;

/// Whether `text` is `[A-Za-z_][A-Za-z0-9_]*`.
bool is_identifier(std::string_view text);
bool is_word_character(char c);

/// A place in a JSON document. Each accessor refuses the wrong type, naming the file and the path.
/// `$comment` keys are never seen. The document and the file's name must outlive the node.
class Node {
 public:
  Node(const Json& json, std::string_view file, std::string path = {}, std::string_view key = {})
      : json_(&json), file_(file), path_(std::move(path)), key_(key) {}

  [[noreturn]] void refuse(std::string_view cause,
                           ErrorCode code = ErrorCode::invalid_package) const;
  /// Refuses a `count` of `what` above `limit`.
  void limit(std::string_view what, std::size_t count, std::size_t limit) const;

  [[nodiscard]] const Json& json() const { return *json_; }
  [[nodiscard]] std::string_view file() const { return file_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// The key under which this node stands in its object.
  [[nodiscard]] std::string key() const { return std::string(key_); }
  /// The key, which must be an identifier.
  [[nodiscard]] std::string name() const;

  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;

  void allow_keys(Words keys) const;
  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  [[nodiscard]] Node at(std::string_view key) const;
  [[nodiscard]] std::vector<Node> members() const;
  [[nodiscard]] std::vector<Node> items() const;
  [[nodiscard]] std::vector<Node> nonempty_items() const;
  /// Those of an optional key: none where it is absent.
  [[nodiscard]] std::vector<Node> members_of(std::string_view key) const;
  [[nodiscard]] std::vector<Node> items_of(std::string_view key) const;
  [[nodiscard]] std::vector<Node> nonempty_items_of(std::string_view key) const;
  [[nodiscard]] std::string text_of(std::string_view key) const;
  [[nodiscard]] bool flag_of(std::string_view key, bool fallback) const;

  [[nodiscard]] const std::string& text() const;
  /// A string of at most `limits::name_bytes`.
  [[nodiscard]] const std::string& short_text() const;
  [[nodiscard]] const std::string& identifier() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::uint64_t whole_number(std::uint64_t least) const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Value value() const;
  /// The position of this string among `choices`.
  [[nodiscard]] std::size_t choice(std::string_view kind, Words choices) const;

 private:
  void expect(bool holds, std::string_view expected) const;
  [[nodiscard]] Node child(const std::string& key, const Json& json) const;

  const Json* json_;
  std::string_view file_;
  std::string path_;
  std::string_view key_;
};

}  // namespace wgk::package
