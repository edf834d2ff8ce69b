#include "plan/wgsl_tokens.hpp"

#include <algorithm>
#include <array>

namespace wgk::plan {
namespace {

// Identifiers may hold any letter of Unicode. Every new shape's shaders are read, hence a table.
constexpr std::array<bool, 256> word_parts = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 256; ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
               c == '_' || c >= 0x80;
  }
  return table;
}();

bool is_word_part(char c) { return word_parts[static_cast<unsigned char>(c)]; }
bool is_number_part(char c) { return is_word_part(c) || c == '.'; }
bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }

template <bool (*belongs)(char)>
std::size_t run_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && belongs(text[length])) {
    ++length;
  }
  return length;
}

}  // namespace

std::string_view WgslTokens::next() {
  rest_.remove_prefix(run_length<is_blank>(rest_));
  while (rest_.starts_with('/') && skip_comment()) {
    rest_.remove_prefix(run_length<is_blank>(rest_));
  }
  if (rest_.empty()) {
    return {};
  }
  const std::size_t length =
      is_digit(rest_.front()) ? run_length<is_number_part>(rest_) : run_length<is_word_part>(rest_);
  const std::string_view token = rest_.substr(0, std::max<std::size_t>(length, 1));
  rest_.remove_prefix(token.size());
  return token;
}

bool WgslTokens::skip_comment() {
  if (rest_.starts_with("//")) {
    rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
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

}  // namespace wgk::plan
