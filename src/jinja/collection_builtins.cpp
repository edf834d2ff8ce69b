#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <variant>

#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/print.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

using enum Builtin::Trait;

Value first(const Call& call) { return call.self.truthy() ? call.self.as_list().front() : Value(); }

Value last(const Call& call) { return call.self.truthy() ? call.self.as_list().back() : Value(); }

Value reverse(const Call& call) {
  return List(call.self.as_list().rbegin(), call.self.as_list().rend());
}

/// Equal for the values that a JavaScript `Set` takes as one.
using Identity = std::variant<const void*, bool, double, std::string_view, std::monostate>;

Identity identity_of(const Value& value) {
  if (value.is_number()) {
    return std::isnan(value.as_number()) ? Identity(std::monostate()) : value.as_number();
  }
  if (value.is_string()) {
    return std::string_view(value.as_string());
  }
  return value.is_bool() ? Identity(value.truthy()) : static_cast<const void*>(value.object());
}

Value unique(const Call& call) {
  constexpr std::size_t steps_per_insertion = 8;
  std::set<Identity> seen;
  List items;
  for (const Value& item : call.self.as_list()) {
    call.budget.spend(steps_per_insertion);
    if (seen.insert(identity_of(item)).second) {
      items.push_back(item);
    }
  }
  return items;
}

Value join(const Call& call) {
  const Value separator_value = call.argument(0, "separator", "");
  const std::string& separator = separator_value.as_string();
  const Value items =
      call.self.is_list() ? call.self : characters_of(call.self.as_string(), call.budget);
  std::string text;
  for (const Value& item : items.as_list()) {
    if (&item != items.as_list().data()) {
      append(text, separator);
    }
    append_coerced(text, item, call.budget);
  }
  return text;
}

/// Follows a path such as "shape.0".
Value attribute_of(Value value, std::string_view path, Budget& budget) {
  budget.spend(path.size());
  for (std::size_t start = 0; start <= path.size();) {
    const std::string_view part = path.substr(start, path.find('.', start) - start);
    start += part.size() + 1;
    if (const Dict* members = members_of(value)) {
      const Value* member = members->find(part);
      value = member != nullptr ? Value(*member) : Value();
    } else if (const double position = parse_int_prefix(part); value.is_list() && position >= 0) {
      value = index_of(value, Value::integer(position), budget);
    } else {
      return {};
    }
  }
  return value;
}

bool sorts_before(const Value& a, const Value& b, bool case_sensitive) {
  if (a.is_string() && b.is_string()) {
    const auto fold = [&](char c) {
      return static_cast<unsigned char>(case_sensitive ? c : to_lower(c));
    };
    return std::ranges::lexicographical_compare(a.as_string(), b.as_string(), {}, fold, fold);
  }
  if ((a.is_number() || a.is_bool()) && (b.is_number() || b.is_bool())) {
    // NaN goes last, since sorting needs a consistent order.
    return !std::isnan(a.to_number()) && !(a.to_number() >= b.to_number());
  }
  if (a.is_nullish() && a.kind() == b.kind()) {
    return false;
  }
  refuse("cannot sort {} and {}", a.kind_name(), b.kind_name());
}

struct Order {
  bool reversed = false;
  bool case_sensitive = false;
  /// None to sort by the items themselves.
  Value path;
};

List sorted(const List& items, const Order& order, Budget& budget) {
  List keys;
  keys.reserve(items.size());
  for (const Value& item : items) {
    keys.push_back(order.path.is_none() ? item
                                        : attribute_of(item, order.path.as_string(), budget));
  }
  std::vector<std::size_t> positions(items.size());
  std::iota(positions.begin(), positions.end(), std::size_t{0});
  std::stable_sort(positions.begin(), positions.end(), [&](std::size_t i, std::size_t j) {
    const Value& a = keys[order.reversed ? j : i];
    const Value& b = keys[order.reversed ? i : j];
    budget.spend(a.weight() + b.weight());
    return sorts_before(a, b, order.case_sensitive);
  });
  List result;
  result.reserve(items.size());
  for (const std::size_t position : positions) {
    result.push_back(items[position]);
  }
  return result;
}

Value sort(const Call& call) {
  Value path = call.argument(2, "attribute", Value::none());
  if (path.is_int()) {
    path = path.to_string();
  } else if (!path.is_string() && !path.is_none()) {
    refuse("the attribute to sort by must be a string or an integer, got {}", path.kind_name());
  }
  const Order order{call.flag(0, "reverse"), call.flag(1, "case_sensitive"), path};
  return sorted(call.self.as_list(), order, call.budget);
}

const Dict& require_members(const Value& item) {
  const Dict* members = members_of(item);
  return members != nullptr ? *members : item.as_dict();
}

bool passes(const Value& member, const Call& call) {
  if (call.positional.size() < 2) {
    return member.truthy();
  }
  call.budget.spend(member.weight());
  const std::string& name = call.positional[1].as_string();
  if ((name == "equalto" || name == "eq") && call.positional.size() > 2) {
    return member.is_string() && member.as_string() == call.positional[2].as_string();
  }
  const Test test = find_test(name);
  if (test == nullptr) {
    refuse(R"(unknown test "{}")", name);
  }
  return test(member);
}

template <bool Keep>
Value select_by_attribute(const Call& call) {
  if (call.positional.empty() || !std::ranges::all_of(call.positional, &Value::is_string)) {
    refuse("selectattr() and rejectattr() take strings");
  }
  const Name key(call.positional[0].as_string());
  List items;
  for (const Value& item : call.self.as_list()) {
    call.budget.spend(call.positional[0].weight());
    const Value* member = require_members(item).find(key);
    if ((member != nullptr && passes(*member, call)) == Keep) {
      items.push_back(item);
    }
  }
  return items;
}

Value map(const Call& call) {
  const Value path = call.argument(Call::keyword_only, "attribute");
  if (!path.is_string()) {
    refuse("map() needs a string as attribute=");
  }
  const Value fallback = call.argument(Call::keyword_only, "default");
  List items;
  for (const Value& item : call.self.as_list()) {
    require_members(item);
    const Value found = attribute_of(item, path.as_string(), call.budget);
    items.push_back(found.is_undefined() ? fallback : found);
  }
  return items;
}

Value get(const Call& call) {
  const Value key = call.argument(0, {});
  call.budget.spend(key.weight());
  const Value* member = call.self.as_dict().find(key.as_string());
  return member != nullptr ? *member : call.argument(1, {}, Value::none());
}

Value items(const Call& call) {
  List pairs;
  for (const auto& [key, value] : call.self.as_dict()) {
    pairs.emplace_back(List{key, value});
  }
  return pairs;
}

Value values(const Call& call) {
  List list;
  for (const Dict::Member& member : call.self.as_dict()) {
    list.push_back(member.value);
  }
  return list;
}

Value dictsort(const Call& call) {
  const std::string by = call.argument(1, "by", "key").as_string();
  if (by != "key" && by != "value") {
    refuse(R"(dictsort() sorts by "key" or "value")");
  }
  const Order order{call.flag(2, "reverse"), call.flag(0, "case_sensitive"),
                    by == "key" ? "0" : "1"};
  return sorted(items(call).as_list(), order, call.budget);
}

constexpr auto collection_table = std::to_array<Builtin>({
    {"first", first, bare_filter | on_list | cheap},
    {"last", last, bare_filter | on_list | cheap},
    {"reverse", reverse, bare_filter | on_list},
    {"unique", unique, bare_filter | on_list},
    {"join", join, filter | on_list | on_string},
    {"sort", sort, filter | on_list},
    {"selectattr", select_by_attribute<true>, bracketed_filter | on_list},
    {"rejectattr", select_by_attribute<false>, bracketed_filter | on_list},
    {"map", map, bracketed_filter | on_list},
    {"get", get, bracketed_filter | method | on_dict | cheap},
    {"items", items, filter | method | on_dict},
    {"keys", [](const Call& call) { return keys_of(call.self.as_dict()); },
     filter | method | on_dict},
    {"values", values, filter | method | on_dict},
    {"dictsort", dictsort, filter | method | on_dict},
});

}  // namespace

std::span<const Builtin> collection_builtins() { return collection_table; }

Value keys_of(const Dict& dict) {
  List keys;
  for (const Dict::Member& member : dict) {
    keys.emplace_back(member.key);
  }
  return keys;
}

}  // namespace wgk::jinja
