#include "jinja/text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "jinja/budget.hpp"

namespace wgk::jinja {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// The shortest digits that round-trip, in plain notation from 1e-6 up to 1e21.
std::string format_positive(double number) {
  std::string digits(32, '\0');
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                  std::chars_format::scientific)
                        .ptr;
  const std::size_t mark = digits.find('e');
  int exponent = 0;
  std::from_chars(digits.data() + mark + (digits[mark + 1] == '+' ? 2 : 1), end, exponent);
  digits.resize(mark);
  if (exponent < -6 || exponent > 20) {
    return fmt::format("{}e{:+}", digits, exponent);
  }
  std::erase(digits, '.');
  if (exponent < 0) {
    return "0." + std::string(static_cast<std::size_t>(-exponent - 1), '0') + digits;
  }
  const auto whole_digits = static_cast<std::size_t>(exponent) + 1;
  if (digits.size() > whole_digits) {
    return digits.insert(whole_digits, 1, '.');
  }
  return digits.append(whole_digits - digits.size(), '0');
}

double take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) {
    text.remove_prefix(1);
  }
  return negative ? -1 : 1;
}

/// For a decimal that no double holds: whether it is too small, not too large.
[[maybe_unused]] bool underflows(std::string_view decimal) {
  const std::size_t mark = decimal.find_first_of("eE");
  if (mark != std::string_view::npos) {
    return decimal[mark + 1] == '-';
  }
  return decimal.find('.') < decimal.find_first_of("123456789");
}

/// Removes a decimal number from the front of `text`.
double take_decimal(std::string_view& text) {
  const double sign = take_sign(text);
  if (constexpr std::string_view word = "Infinity"; text.starts_with(word)) {
    text.remove_prefix(word.size());
    return sign * infinity;
  }
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.')) {
    return not_a_number;
  }
#ifdef __wasm__
  // Its C++ library has no from_chars for reals, and its C library no locale.
  const std::string digits(text.substr(0, text.find_first_not_of("0123456789.eE+-")));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  text.remove_prefix(end - digits.c_str());
  return end == digits.c_str() ? not_a_number : sign * number;
#else
  double number = not_a_number;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const auto length = static_cast<std::size_t>(end - text.data());
  if (error == std::errc::result_out_of_range) {
    number = underflows(text.substr(0, length)) ? 0 : infinity;
  }
  text.remove_prefix(length);
  return sign * number;
#endif
}

int prefixed_base(std::string_view text) {
  if (text.size() < 3 || text[0] != '0') {
    return 0;
  }
  switch (to_lower(text[1])) {
    case 'x':
      return 16;
    case 'o':
      return 8;
    case 'b':
      return 2;
    default:
      return 0;
  }
}

}  // namespace

std::string_view character_at(std::string_view text, std::size_t start) {
  return text.substr(start, skip_while(text, start + 1, is_continuation) - start);
}

std::size_t text_length(std::string_view text) {
  std::size_t units = 0;
  for (const char c : text) {
    const bool needs_surrogates = static_cast<unsigned char>(c) >= 0xF0U;
    units += (is_continuation(c) ? 0 : 1) + (needs_surrogates ? 1 : 0);
  }
  return units;
}

void append_number(std::string& out, double number) {
  const double magnitude = std::abs(number);
  if (magnitude < 0x1p53 && std::trunc(number) == number) {
    const fmt::format_int digits(static_cast<std::int64_t>(number));
    append(out, {digits.data(), digits.size()});
  } else if (std::isnan(number)) {
    append(out, "NaN");
  } else {
    append(out, number < 0 ? "-" : "");
    append(out, std::isinf(number) ? "Infinity" : format_positive(magnitude));
  }
}

double parse_number(std::string_view text) {
  text = trim(text);
  if (text.empty()) {
    return 0;
  }
  if (const int base = prefixed_base(text)) {
    std::uint64_t number = 0;
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data() + 2, last, number, base);
    return end == last && error == std::errc() ? static_cast<double>(number) : not_a_number;
  }
  const double number = take_decimal(text);
  return text.empty() ? number : not_a_number;
}

double parse_float_prefix(std::string_view text) {
  text = trim_start(text);
  return take_decimal(text);
}

double parse_int_prefix(std::string_view text) {
  text = trim_start(text);
  const double sign = take_sign(text);
  text = text.substr(0, skip_while(text, 0, is_digit));
  return sign * take_decimal(text);
}

}  // namespace wgk::jinja
