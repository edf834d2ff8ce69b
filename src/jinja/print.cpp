#include "jinja/print.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

/// Writing a JSON value takes about this many times as long as evaluating a node.
constexpr std::size_t steps_per_json_value = 8;

/// As `localeCompare` orders identifiers: punctuation, digits, letters; lower case breaks ties.
bool collates_before(const Dict::Member* a, const Dict::Member* b) {
  const auto rank = [](char c) { return std::pair(is_word(c) && c != '_', to_lower(c)); };
  if (std::ranges::equal(a->key, b->key, {}, rank, rank)) {
    return a->key > b->key;
  }
  return std::ranges::lexicographical_compare(a->key, b->key, {}, rank, rank);
}

class JsonWriter {
 public:
  JsonWriter(std::string& out, const JsonStyle& style, Budget& budget)
      : out_(out), style_(style), budget_(budget) {}

  void write(const Value& value, int depth) {
    // A namespace may hold itself.
    check_limit(depth, limits::value_depth, "levels in a value");
    budget_.spend(steps_per_json_value);
    if (value.is_nullish()) {
      append(out_, value.is_none() ? "null" : style_.undefined);
    } else if (value.is_number() && !std::isfinite(value.as_number())) {
      append(out_, "null");
    } else if (value.is_number() || value.is_bool()) {
      append_coerced(out_, value, budget_);
    } else if (value.is_string()) {
      write_string(value.as_string());
    } else if (value.is_list() && !value.is_tuple()) {
      write_list(value.as_list(), depth);
    } else if (const Dict* members = members_of(value)) {
      write_dict(*members, depth);
    } else {
      refuse("cannot print {}", value.kind_name());
    }
  }

 private:
  void write_string(const std::string& text) {
    budget_.spend_on_text(text.size() * steps_per_json_value);
    constexpr auto mend_utf8 = nlohmann::json::error_handler_t::replace;
    append(out_, nlohmann::json(text).dump(-1, ' ', style_.ascii, mend_utf8));
  }

  void break_line(int depth) {
    if (style_.indent > 0) {
      const std::size_t width = style_.indent * static_cast<std::size_t>(depth);
      check_string_size(out_.size() + 1 + width);
      out_.append(1, '\n').append(width, ' ');
    }
  }

  void write_list(const List& items, int depth) {
    append(out_, "[");
    break_line(depth + 1);
    for (const Value& item : items) {
      if (&item != items.data()) {
        append(out_, style_.item_separator);
        break_line(depth + 1);
      }
      write(item, depth + 1);
    }
    break_line(depth);
    append(out_, "]");
  }

  void write_dict(const Dict& dict, int depth) {
    std::vector<const Dict::Member*> members;
    for (const Dict::Member& member : dict) {
      members.push_back(&member);
    }
    if (style_.sort_keys) {
      std::sort(members.begin(), members.end(), [&](const auto* a, const auto* b) {
        budget_.spend(1 + std::min(a->key.size(), b->key.size()) / 4);
        return collates_before(a, b);
      });
    }
    append(out_, "{");
    for (const Dict::Member* member : members) {
      append(out_, member == members.front() ? "" : style_.item_separator);
      break_line(depth + 1);
      write_string(member->key);
      append(out_, style_.key_separator);
      write(member->value, depth + 1);
    }
    break_line(depth);
    append(out_, "}");
  }

  std::string& out_;
  const JsonStyle& style_;
  Budget& budget_;
};

void print_float(std::string& out, double number) {
  if (std::abs(number) < 1e21 && std::trunc(number) == number) {
    append(out, fmt::format("{:.1f}", number));
  } else {
    append_number(out, number);
  }
}

}  // namespace

void append_json(std::string& out, const Value& value, const JsonStyle& style, Budget& budget) {
  JsonWriter(out, style, budget).write(value, 0);
}

void print(std::string& out, const Value& value, Budget& budget) {
  if (value.is_float()) {
    budget.spend(steps_per_json_value);
    print_float(out, value.as_number());
  } else if (value.is_list() || members_of(value) != nullptr) {
    append_json(out, value, {.undefined = "undefined"}, budget);
  } else {
    append_coerced(out, value, budget);
  }
}

void append_coerced(std::string& out, const Value& value, Budget& budget) {
  budget.spend(value.weight());
  switch (value.kind()) {
    case Value::Kind::undefined:
    case Value::Kind::none:
      return;
    case Value::Kind::boolean:
      return append(out, value.truthy() ? "true" : "false");
    case Value::Kind::integer:
    case Value::Kind::floating:
      return append_number(out, value.as_number());
    case Value::Kind::string:
      return append(out, value.as_string());
    case Value::Kind::list:
      for (const Value& item : value.as_list()) {
        append(out, &item == value.as_list().data() ? "" : ",");
        append(out, item.is_nullish() ? "undefined" : "");
        print(out, item, budget);
      }
      return;
    case Value::Kind::dict:
    case Value::Kind::mutable_namespace:
      return append(out, "[object Map]");
    case Value::Kind::function:
    case Value::Kind::callable:
      refuse("cannot print a function; call it with ()");
  }
}

std::string coerce_to_text(const Value& value, Budget& budget) {
  std::string text;
  append_coerced(text, value, budget);
  return text;
}

}  // namespace wgk::jinja
