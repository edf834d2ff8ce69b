#pragma once

#include <string>
#include <string_view>

/// JavaScript's conversions between text and numbers. Only ASCII has case or is white space.
namespace wgk::jinja {

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_word(char c) { return is_lower(c) || is_upper(c) || is_digit(c) || c == '_'; }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr char to_upper(char c) { return is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c; }

/// The first position from `start` on whose character fails `test`.
template <class Test>
constexpr std::size_t skip_while(std::string_view text, std::size_t start, Test test) {
  while (start < text.size() && test(text[start])) {
    ++start;
  }
  return start;
}

/// The start of the run of characters that pass `test` and end the text.
template <class Test>
constexpr std::size_t trailing_run(std::string_view text, Test test) {
  std::size_t end = text.size();
  while (end > 0 && test(text[end - 1])) {
    --end;
  }
  return end;
}

constexpr std::string_view trim_start(std::string_view text) {
  return text.substr(skip_while(text, 0, is_space));
}
constexpr std::string_view trim_end(std::string_view text) {
  return text.substr(0, trailing_run(text, is_space));
}
constexpr std::string_view trim(std::string_view text) { return trim_end(trim_start(text)); }

/// The UTF-8 character at `start`, which must be inside the text.
std::string_view character_at(std::string_view text, std::size_t start);
/// In UTF-16 units, as JavaScript counts.
std::size_t text_length(std::string_view text);

/// `String(number)`.
void append_number(std::string& out, double number);
/// `Number(text)`, `parseFloat(text)` and `parseInt(text, 10)`. Each gives NaN on failure.
double parse_number(std::string_view text);
double parse_float_prefix(std::string_view text);
double parse_int_prefix(std::string_view text);

}  // namespace wgk::jinja
