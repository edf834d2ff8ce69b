#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "wgk/error.hpp"

namespace wgk::gpu {

/// A shader's tokens, by position, with its brackets paired and its module's names known. It checks
/// no syntax: what is malformed stays so, and the compiler reports it.
class WgslOutline {
 public:
  /// The compiler takes stack for each declaration that refers to a later one.
  static constexpr std::size_t max_declarations = 4096;

  struct Declaration {
    std::string_view keyword;
    std::size_t number;  ///< Under `max_declarations`.
    std::size_t name;    ///< Where its name is.
    std::size_t target;  ///< For an alias, where the type that it finally stands for is.
  };

  WgslOutline(std::string_view name, std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// Empty outside the shader.
  std::string_view operator[](std::size_t at) const {
    return at < size() ? tokens_[at] : std::string_view();
  }
  /// The tokens from `begin` up to `end`, as they are written.
  [[nodiscard]] std::string_view text(std::size_t begin, std::size_t end) const;
  /// The bracket that closes the one at `at`, or `size()` if none does. For other tokens, `at`.
  [[nodiscard]] std::size_t closer(std::size_t at) const { return at < size() ? closers_[at] : at; }
  /// Where each item begins in the list that the bracket at `open` opens.
  [[nodiscard]] std::vector<std::size_t> items(std::size_t open) const;

  [[nodiscard]] const auto& declarations() const { return declarations_; }
  /// Null unless the module declares the name.
  [[nodiscard]] const Declaration* find(std::string_view name) const;
  /// `at`, or the target if an alias is named there.
  [[nodiscard]] std::size_t resolved(std::size_t at) const;

  /// Throws "<shader>, line <number>: <cause>".
  [[noreturn]] void refuse(ErrorCode code, std::size_t at, std::string_view cause) const;

 private:
  void find_declarations();

  std::string_view name_;
  std::string_view text_;
  std::vector<std::string_view> tokens_;
  std::vector<std::size_t> closers_;
  std::unordered_map<std::string_view, Declaration> declarations_;
};

/// Whether the token is one of the single characters in `marks`.
inline bool is_any_of(std::string_view token, std::string_view marks) {
  return token.size() == 1 && marks.find(token.front()) != std::string_view::npos;
}

}  // namespace wgk::gpu
