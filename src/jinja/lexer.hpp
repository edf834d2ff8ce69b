#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wgk/error.hpp"

namespace wgk::jinja {

/// A failure to parse, with its position in the source.
class SyntaxError : public Error {
 public:
  SyntaxError(const std::string& message, std::size_t offset,
              ErrorCode code = ErrorCode::invalid_package)
      : Error(code, message), offset_(offset) {}

  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }

 private:
  std::size_t offset_;
};

struct Token {
  enum class Kind : std::uint8_t { text, name, number, string, symbol, end };

  Kind kind = Kind::end;
  std::uint32_t offset = 0;
  /// For a string, what lies between the quotes, with its escapes.
  std::string_view text;

  [[nodiscard]] bool is(std::string_view spelling) const {
    return (kind == Kind::symbol || kind == Kind::name) && text == spelling;
  }
};

/// Splits a source into tokens, one at a time, applying white space control.
class Lexer {
 public:
  enum class Mode : std::uint8_t { expression, whole_template };

  Lexer(std::string_view source, Mode mode);
  Lexer(const Lexer&) = delete;
  Lexer& operator=(const Lexer&) = delete;
  ~Lexer() = default;

  /// The token's text lasts as long as the lexer.
  Token next();

 private:
  /// From `position` in `text_` on, positions in the source are `removed` further.
  struct Gap {
    std::size_t position;
    std::size_t removed;
  };

  void trim_blocks(std::string_view source);
  std::uint32_t source_offset(std::size_t position);
  Token take(Token::Kind kind, std::size_t end);
  Token next_outside_tag();
  void skip_comment();
  Token next_inside_tag();
  Token take_number();
  Token take_string();
  Token take_symbol();

  std::string storage_;
  std::string_view text_;
  std::vector<Gap> gaps_{{0, 0}};
  std::size_t gap_ = 0;
  std::size_t position_ = 0;
  Mode mode_;
  bool inside_tag_;
  bool after_dot_ = false;
  int open_braces_ = 0;
};

/// The value of a string token.
std::string unescape(const Token& token);

}  // namespace wgk::jinja
