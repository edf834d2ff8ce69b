#include "core/wgsl_tokens.hpp"

#include <algorithm>
#include <array>

namespace wgk {
namespace {

// Every new shape's shaders are read, hence a table.
constexpr std::array<bool, 128> word_parts = [] {
  std::array<bool, 128> table{};
  for (int c = 0; c < 128; ++c) {
    table[c] =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  }
  return table;
}();

// The bytes of U+0085, U+2028 or U+2029, which WGSL takes for line breaks, or else 0.
std::size_t wide_break_length(std::string_view text) {
  if (text.starts_with("\xC2\x85")) {
    return 2;
  }
  return text.starts_with("\xE2\x80\xA8") || text.starts_with("\xE2\x80\xA9") ? 3 : 0;
}

// The bytes of the white space that `text` starts with. U+200E and U+200F are white space too.
std::size_t blank_length(std::string_view text) {
  if (const auto first = static_cast<unsigned char>(text.front()); first < 0x80) {
    return first <= ' ' ? 1 : 0;
  }
  return text.starts_with("\xE2\x80\x8E") || text.starts_with("\xE2\x80\x8F")
             ? 3
             : wide_break_length(text);
}

bool ends_line(std::string_view text) {
  return (text.front() >= '\n' && text.front() <= '\r') || wide_break_length(text) > 0;
}

// Identifiers may hold any letter of Unicode.
std::size_t word_length(std::string_view text) {
  const bool is_number = is_digit(text.front());
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const auto c = static_cast<unsigned char>(text[length]);
    if (c >= 0x80 ? blank_length(text.substr(length)) > 0
                  : !word_parts[c] && (!is_number || c != '.')) {
      break;
    }
  }
  return length;
}

}  // namespace

std::string_view WgslTokens::next() {
  while (!rest_.empty()) {
    if (const std::size_t blank = blank_length(rest_); blank > 0) {
      rest_.remove_prefix(blank);
    } else if (rest_.front() != '/' || !skip_comment()) {
      const std::string_view token = rest_.substr(0, std::max<std::size_t>(word_length(rest_), 1));
      rest_.remove_prefix(token.size());
      return token;
    }
  }
  return {};
}

bool WgslTokens::skip_comment() {
  if (rest_.starts_with("//")) {
    while (!rest_.empty() && !ends_line(rest_)) {
      rest_.remove_prefix(1);
    }
    return true;
  }
  if (rest_.starts_with("/*")) {
    skip_block_comment();
    return true;
  }
  return false;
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

}  // namespace wgk
