#include "jinja/lexer.hpp"

#include <algorithm>
#include <array>

#include "jinja/budget.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

constexpr bool is_block_mark(char c) { return c == '%' || c == '#' || c == '-'; }

std::size_t find_tag(std::string_view text, std::size_t start) {
  for (std::size_t at = text.find('{', start); at < text.size() - 1; at = text.find('{', at + 1)) {
    if (text[at + 1] == '{' || text[at + 1] == '%' || text[at + 1] == '#') {
      return at;
    }
  }
  return text.size();
}

}  // namespace

Lexer::Lexer(std::string_view source, Mode mode)
    : text_(source), mode_(mode), inside_tag_(mode == Mode::expression) {
  check_limit(source.size(), limits::source_bytes, "bytes of source");
  if (mode == Mode::whole_template) {
    trim_blocks(source);
  }
}

// JavaScript's engine applies lstrip_blocks and trim_blocks to the raw text, line by line, without
// knowing what is a tag. So do we, or a line such as "  {-1}" would come out differently.
void Lexer::trim_blocks(std::string_view source) {
  if (source.ends_with('\n')) {
    source.remove_suffix(1);
  }
  storage_.reserve(source.size());
  for (std::size_t start = 0; start < source.size();) {
    const std::size_t end = std::min(source.find('\n', start), source.size() - 1) + 1;
    std::string_view line = source.substr(start, end - start);
    const std::string_view content = line.substr(skip_while(line, 0, is_blank));
    if (content.size() >= 2 && content[0] == '{' && is_block_mark(content[1])) {
      line = content;
    }
    if (const std::size_t removed = end - line.size() - storage_.size();
        removed != gaps_.back().removed) {
      gaps_.push_back({storage_.size(), removed});
    }
    if (line.size() >= 3 && line.ends_with("}\n") && is_block_mark(line[line.size() - 3])) {
      line.remove_suffix(1);
    }
    storage_ += line;
    start = end;
  }
  text_ = storage_;
}

std::uint32_t Lexer::source_offset(std::size_t position) {
  while (gap_ + 1 < gaps_.size() && gaps_[gap_ + 1].position <= position) {
    ++gap_;
  }
  return static_cast<std::uint32_t>(position + gaps_[gap_].removed);
}

Token Lexer::take(Token::Kind kind, std::size_t end) {
  const Token token{kind, source_offset(position_), text_.substr(position_, end - position_)};
  position_ = end;
  after_dot_ = kind == Token::Kind::symbol && token.text == ".";
  return token;
}

Token Lexer::next() { return inside_tag_ ? next_inside_tag() : next_outside_tag(); }

Token Lexer::next_outside_tag() {
  while (position_ < text_.size()) {
    const std::size_t tag = find_tag(text_, position_);
    const bool strips = tag + 2 < text_.size() && text_[tag + 2] == '-';
    if (tag > position_) {
      Token text = take(Token::Kind::text, tag);
      text.text = strips ? trim_end(text.text) : text.text;
      if (!text.text.empty()) {
        return text;
      }
    } else if (text_[tag + 1] == '#') {
      skip_comment();
    } else {
      const Token opening = take(Token::Kind::symbol, tag + 2);
      position_ += strips ? 1 : 0;
      inside_tag_ = true;
      return opening;
    }
  }
  return take(Token::Kind::end, position_);
}

void Lexer::skip_comment() {
  const std::size_t start = position_ + (text_.substr(position_).starts_with("{#-") ? 3 : 2);
  const std::size_t end = text_.find("#}", start);
  if (end == std::string_view::npos) {
    throw SyntaxError("this comment has no end", source_offset(position_));
  }
  const bool strips = end > start && text_[end - 1] == '-';
  position_ = strips ? skip_while(text_, end + 2, is_space) : end + 2;
}

Token Lexer::next_inside_tag() {
  position_ = skip_while(text_, position_, is_space);
  if (position_ == text_.size()) {
    return take(Token::Kind::end, position_);
  }
  const char c = text_[position_];
  if (is_digit(c)) {
    return take_number();
  }
  if (is_word(c)) {
    return take(Token::Kind::name, skip_while(text_, position_, is_word));
  }
  return c == '"' || c == '\'' ? take_string() : take_symbol();
}

Token Lexer::take_number() {
  std::size_t end = skip_while(text_, position_, is_digit);
  // In "a.0.1" the numbers are indices.
  if (!after_dot_ && end + 1 < text_.size() && text_[end] == '.' && is_digit(text_[end + 1])) {
    end = skip_while(text_, end + 1, is_digit);
  }
  return take(Token::Kind::number, end);
}

Token Lexer::take_string() {
  std::size_t end = position_ + 1;
  while (end < text_.size() && text_[end] != text_[position_]) {
    end += text_[end] == '\\' ? 2 : 1;
  }
  if (end >= text_.size()) {
    throw SyntaxError("this string has no closing quote", source_offset(position_));
  }
  Token token = take(Token::Kind::string, end + 1);
  token.text = token.text.substr(1, token.text.size() - 2);
  return token;
}

Token Lexer::take_symbol() {
  const std::string_view rest = text_.substr(position_);
  const bool strips = rest.starts_with("-%}") || rest.starts_with("-}}");
  const bool closes =
      strips || rest.starts_with("%}") || (open_braces_ <= 0 && rest.starts_with("}}"));
  if (closes && mode_ == Mode::whole_template) {
    position_ += strips ? 1 : 0;
    const Token closing = take(Token::Kind::symbol, position_ + 2);
    position_ = strips ? skip_while(text_, position_, is_space) : position_;
    inside_tag_ = false;
    return closing;
  }
  static constexpr auto pairs =
      std::to_array<std::string_view>({"<=", ">=", "==", "!=", "**", "//"});
  if (std::ranges::find(pairs, rest.substr(0, 2)) != pairs.end()) {
    return take(Token::Kind::symbol, position_ + 2);
  }
  if (std::string_view("(){}[],.:|<>+-~*/%=").find(rest[0]) == std::string_view::npos) {
    throw SyntaxError(fmt::format("unexpected character {:?}", character_at(rest.substr(0, 4), 0)),
                      source_offset(position_));
  }
  open_braces_ += static_cast<int>(rest[0] == '{') - static_cast<int>(rest[0] == '}');
  return take(Token::Kind::symbol, position_ + 1);
}

std::string unescape(const Token& token) {
  constexpr std::string_view letters = "ntrbfv'\"\\";
  constexpr std::string_view meanings = "\n\t\r\b\f\v'\"\\";
  std::string text;
  for (std::size_t at = 0; at < token.text.size(); ++at) {
    if (token.text[at] != '\\') {
      text += token.text[at];
      continue;
    }
    const std::size_t which = letters.find(token.text[++at]);
    if (which == std::string_view::npos) {
      throw SyntaxError(fmt::format(R"(unknown escape "\{}")", character_at(token.text, at)),
                        token.offset);
    }
    text += meanings[which];
  }
  return text;
}

}  // namespace wgk::jinja
