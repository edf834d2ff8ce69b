#include <algorithm>
#include <array>

#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

using enum Builtin::Trait;

template <char (*Convert)(char)>
Value change_case(const Call& call) {
  std::string text = call.self.as_string();
  std::ranges::transform(text, text.begin(), Convert);
  return text;
}

Value title(const Call& call) {
  std::string text = call.self.as_string();
  bool inside_word = false;
  for (char& c : text) {
    c = inside_word ? c : to_upper(c);
    inside_word = is_word(c);
  }
  return text;
}

Value capitalize(const Call& call) {
  std::string text = call.self.as_string();
  if (!text.empty()) {
    text[0] = to_upper(text[0]);
  }
  return text;
}

template <std::string_view (*Trim)(std::string_view)>
Value strip(const Call& call) {
  return Trim(call.self.as_string());
}

template <bool AtStart>
Value has_affix(const Call& call) {
  const std::string& text = call.self.as_string();
  const auto matches = [&](const Value& affix) {
    return AtStart ? text.starts_with(affix.as_string()) : text.ends_with(affix.as_string());
  };
  const Value affixes = call.argument(0, {});
  return affixes.is_list() ? std::ranges::any_of(affixes.as_list(), matches) : matches(affixes);
}

double count_of(const Value& count) {
  if (!count.is_int()) {
    refuse("a count must be an integer, got {}", count.kind_name());
  }
  return count.as_number();
}

bool may_split(const List& parts, double most) {
  check_list_size(parts.size());
  return most == -1 || static_cast<double>(parts.size()) < most;
}

List split_at_spaces(std::string_view text, double most) {
  List parts;
  for (text = trim_start(text); !text.empty();) {
    const auto in_word = [](char c) { return !is_space(c); };
    const std::size_t end = may_split(parts, most) ? skip_while(text, 0, in_word) : text.size();
    parts.emplace_back(text.substr(0, end));
    text = trim_start(text.substr(end));
  }
  return parts;
}

Value split(const Call& call) {
  if (!call.keywords.empty()) {
    refuse("split() takes no keyword arguments");
  }
  std::string_view text = call.self.as_string();
  const Value at = call.argument(0, {}, Value::none());
  const double most = count_of(call.argument(1, {}, -1));
  if (at.is_none()) {
    return split_at_spaces(text, most);
  }
  const std::string& separator = at.as_string();
  if (separator.empty()) {
    refuse("the separator of split() must not be empty");
  }
  call.budget.spend_on_search(text, separator);
  List parts;
  for (std::size_t end = text.find(separator); end != text.npos && may_split(parts, most);
       end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.emplace_back(text);
  return parts;
}

Value replace(const Call& call) {
  std::string_view text = call.self.as_string();
  const Value old_value = call.argument(0, {});
  const Value new_value = call.argument(1, {});
  const std::string& from = old_value.as_string();
  const std::string& to = new_value.as_string();
  const Value count = call.argument(2, "count", Value::none());
  const double most = count.is_none() ? -1 : count_of(count);
  call.budget.spend_on_search(text, from);

  std::string result;
  for (std::size_t done = 0; most < 0 || static_cast<double>(done) < most; ++done) {
    // An empty pattern matches before each character and at the end.
    const bool must_advance = from.empty() && done > 0 && !text.empty();
    const std::size_t at = must_advance ? character_at(text, 0).size() : text.find(from);
    if (at == text.npos || (text.empty() && done > 0)) {
      break;
    }
    call.budget.spend(1);
    append(result, text.substr(0, at));
    append(result, to);
    text.remove_prefix(at + from.size());
  }
  append(result, text);
  return result;
}

Value indent(const Call& call) {
  const std::string padding(width_of(call.argument(0, "width", 4)), ' ');
  call.budget.spend_on_text(padding.size());
  const bool pad_first = is_true_to_javascript(call.argument(1, "first"));
  const bool pad_blank = is_true_to_javascript(call.argument(2, "blank"));
  const std::string_view text = call.self.as_string();
  std::string result;
  for (std::size_t start = 0; start <= text.size();) {
    call.budget.spend(1);
    const std::size_t end = std::min(text.find('\n', start), text.size());
    if ((pad_first || start > 0) && (pad_blank || end > start)) {
      append(result, padding);
    }
    append(result, text.substr(start, end + 1 - start));
    start = end + 1;
  }
  return result;
}

constexpr auto string_table = std::to_array<Builtin>({
    {"upper", change_case<to_upper>, bare_filter | method | on_string},
    {"lower", change_case<to_lower>, bare_filter | method | on_string},
    {"title", title, bare_filter | method | on_string},
    {"capitalize", capitalize, bare_filter | method | on_string},
    {"trim", strip<trim>, bare_filter | on_string},
    {"strip", strip<trim>, method | on_string},
    {"lstrip", strip<trim_start>, method | on_string},
    {"rstrip", strip<trim_end>, method | on_string},
    {"startswith", has_affix<true>, method | on_string},
    {"endswith", has_affix<false>, method | on_string},
    {"split", split, method | on_string},
    {"replace", replace, bracketed_filter | method | on_string},
    {"indent", indent, filter | on_string},
});

}  // namespace

std::span<const Builtin> string_builtins() { return string_table; }

List characters_of(std::string_view text, Budget& budget) {
  budget.spend(2 * text.size());
  List characters;
  for (std::size_t at = 0; at < text.size(); at += characters.back().as_string().size()) {
    check_list_size(characters.size() + 1);
    characters.emplace_back(character_at(text, at));
  }
  return characters;
}

}  // namespace wgk::jinja
