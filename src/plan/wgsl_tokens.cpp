#include "plan/wgsl_tokens.hpp"

#include <algorithm>

namespace wgk::plan {
namespace {

// Identifiers may hold any letter of Unicode.
bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

}  // namespace

std::string_view WgslTokens::next() {
  skip_blanks();
  std::size_t length = rest_.empty() ? 0 : 1;
  if (length == 1 && is_word_part(rest_.front())) {
    const bool is_number = is_digit(rest_.front());
    while (length < rest_.size() &&
           (is_word_part(rest_[length]) || (is_number && rest_[length] == '.'))) {
      ++length;
    }
  }
  const std::string_view token = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return token;
}

void WgslTokens::skip_blanks() {
  while (!rest_.empty()) {
    if (static_cast<unsigned char>(rest_.front()) <= ' ') {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      skip_block_comment();
    } else {
      return;
    }
  }
}

// WGSL's block comments nest.
void WgslTokens::skip_block_comment() {
  int depth = 0;
  do {
    const int step =
        static_cast<int>(rest_.starts_with("/*")) - static_cast<int>(rest_.starts_with("*/"));
    depth += step;
    rest_.remove_prefix(step == 0 ? 1 : 2);
  } while (depth > 0 && !rest_.empty());
}

}  // namespace wgk::plan
