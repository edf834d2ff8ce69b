#pragma once

#include <string_view>

namespace wgk {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// A shader's words, numbers and single marks, without its white space and comments.
class WgslTokens {
 public:
  explicit WgslTokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next();

 private:
  /// Whether there was one.
  bool skip_comment();
  void skip_block_comment();

  std::string_view rest_;
};

}  // namespace wgk
