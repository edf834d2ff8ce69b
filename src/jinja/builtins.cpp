#include "jinja/builtins.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "jinja/print.hpp"
#include "jinja/template.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

using enum Builtin::Trait;

Value convert_number(const Call& call, bool to_float) {
  const auto tag = to_float ? Value::floating : Value::integer;
  if (call.self.is_string()) {
    const double number = (to_float ? parse_float_prefix : parse_int_prefix)(call.self.as_string());
    return std::isnan(number) ? call.argument(0, "default", tag(0)) : tag(number);
  }
  // With brackets, JavaScript's engine leaves a number as it is.
  if (call.bracketed && call.self.is_number()) {
    return call.self;
  }
  return tag(to_float ? call.self.to_number() : std::floor(call.self.to_number()));
}

Value absolute(const Call& call) {
  return (call.self.is_int() ? Value::integer : Value::floating)(std::abs(call.self.as_number()));
}

Value stringify(const Call& call) {
  std::string text;
  print(text, call.self, call.budget);
  return text;
}

Value with_default(const Call& call) {
  const bool replace_false = call.flag(1, "boolean");
  const bool missing = call.self.is_undefined() || (replace_false && !call.self.truthy());
  return missing ? call.argument(0, {}, "") : call.self;
}

Value to_json(const Call& call) {
  JsonStyle style{.ascii = call.flag(Call::keyword_only, "ensure_ascii"),
                  .sort_keys = call.flag(Call::keyword_only, "sort_keys")};
  const Value indent = call.argument(Call::keyword_only, "indent", Value::none());
  if (!indent.is_none()) {
    style.indent = width_of(indent);
    style.item_separator = style.indent > 0 ? "," : ", ";
  }
  const Value separators = call.argument(Call::keyword_only, "separators", Value::none());
  if (!separators.is_none()) {
    if (separators.as_list().size() != 2) {
      refuse("separators must be two strings");
    }
    style.item_separator = separators.as_list()[0].as_string();
    style.key_separator = separators.as_list()[1].as_string();
  }
  std::string text;
  append_json(text, call.self, style, call.budget);
  return text;
}

Value identity(const Call& call) { return call.self; }

constexpr auto general_builtins = std::to_array<Builtin>({
    {"int", [](const Call& call) { return convert_number(call, false); }, filter | on_scalar},
    {"float", [](const Call& call) { return convert_number(call, true); }, filter | on_scalar},
    {"abs", absolute, bare_filter | on_number},
    {"bool", identity, bare_filter | on_boolean},
    {"string", stringify, bare_filter | on_scalar | on_list},
    {"list", identity, bare_filter | on_list | cheap},
    {"safe", identity, bare_filter | on_any | cheap},
    {"default", with_default, bracketed_filter | on_any | cheap},
    {"tojson", to_json, filter | on_any},
    {"length", [](const Call& call) { return length_of(call.self, call.budget); },
     bare_filter | on_string | on_list | on_dict | cheap},
});

Value range(const Call& call) {
  const Value first = call.argument(0, {});
  const Value second = call.argument(1, {});
  const Value third = call.argument(2, {});
  const double start = second.is_nullish() ? 0 : first.to_number();
  const double stop = (second.is_nullish() ? first : second).to_number();
  const double step = third.is_nullish() ? 1 : third.to_number();
  if (step == 0) {
    refuse("the step of range() must not be zero");
  }
  List items;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): JavaScript's engine adds the step in doubles.
  for (double at = start; step > 0 ? at < stop : at > stop; at += step) {
    check_list_size(items.size() + 1);
    items.emplace_back(at);
  }
  return items;
}

Dict members_from(const Value& source) {
  if (source.is_dict()) {
    return source.as_dict();
  }
  Dict members;
  for (const Value& pair : source.as_list()) {
    if (pair.as_list().size() != 2) {
      refuse("namespace() takes a dict or a list of [key, value] pairs");
    }
    members.set(pair.as_list()[0].as_string(), pair.as_list()[1]);
  }
  return members;
}

Value make_namespace(const Call& call) {
  if (call.positional.size() > 1) {
    refuse("namespace() takes at most one positional argument");
  }
  Dict members = call.positional.empty() ? Dict() : members_from(call.positional[0]);
  for (const auto& [key, value] : call.keywords) {
    members.set(key, value);
  }
  call.budget.spend(2 * members.size());
  return call.namespaces.create(std::move(members));
}

Value raise_exception(const Call& call) {
  throw Raised(coerce_to_text(call.argument(0, {}), call.budget));
}

constexpr auto globals = std::to_array<Builtin>(
    {{"range", range}, {"namespace", make_namespace}, {"raise_exception", raise_exception}});

bool is_odd(const Value& value) {
  if (!value.is_int()) {
    refuse("only an integer is odd or even, got {}", value.kind_name());
  }
  const double half = value.as_number() / 2;
  return !std::isfinite(half) || std::trunc(half) != half;
}

struct NamedTest {
  std::string_view name;
  Test test;
};

constexpr auto tests = std::to_array<NamedTest>({
    {"defined", [](const Value& v) { return !v.is_undefined(); }},
    {"undefined", [](const Value& v) { return v.is_undefined(); }},
    {"none", [](const Value& v) { return v.is_none(); }},
    {"boolean", [](const Value& v) { return v.is_bool(); }},
    {"true", [](const Value& v) { return v.is_bool() && v.truthy(); }},
    {"false", [](const Value& v) { return v.is_bool() && !v.truthy(); }},
    {"number", [](const Value& v) { return v.is_number(); }},
    {"integer", [](const Value& v) { return v.is_int(); }},
    {"string", [](const Value& v) { return v.is_string(); }},
    {"iterable", [](const Value& v) { return v.is_string() || (v.is_list() && !v.is_tuple()); }},
    {"sequence", [](const Value& v) { return v.is_string() || v.is_list() || v.is_dict(); }},
    {"mapping", [](const Value& v) { return v.is_dict(); }},
    {"callable",
     [](const Value& v) { return v.is_function() || v.kind() == Value::Kind::callable; }},
    {"odd", is_odd},
    {"even", [](const Value& v) { return !is_odd(v); }},
    {"lower",
     [](const Value& v) { return v.is_string() && std::ranges::none_of(v.as_string(), is_upper); }},
    {"upper",
     [](const Value& v) { return v.is_string() && std::ranges::none_of(v.as_string(), is_lower); }},
});

const Builtin* find_in(std::span<const Builtin> table, std::string_view name, int trait) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found != table.end() && (found->traits & trait) != 0 ? &*found : nullptr;
}

Builtin::Trait trait_for(const Value& self) {
  switch (self.kind()) {
    case Value::Kind::boolean:
      return on_boolean;
    case Value::Kind::integer:
    case Value::Kind::floating:
      return on_number;
    case Value::Kind::string:
      return on_string;
    case Value::Kind::list:
      return on_list;
    case Value::Kind::dict:
      return on_dict;
    default:
      return on_others;
  }
}

}  // namespace

Namespaces::~Namespaces() {
  for (const auto& members : created_) {
    *members = Dict();
  }
}

Value Namespaces::create(Dict members) {
  created_.push_back(std::make_shared<Dict>(std::move(members)));
  return Value::wrap(Value::Kind::mutable_namespace, created_.back(), {});
}

Value Call::argument(std::size_t position, std::string_view keyword, Value fallback) const {
  if (position < positional.size()) {
    return positional[position];
  }
  if (const Value* named = keyword.empty() ? nullptr : keywords.find(keyword)) {
    return *named;
  }
  return fallback;
}

bool Call::flag(std::size_t position, std::string_view keyword) const {
  const Value value = argument(position, keyword, false);
  if (!value.is_bool()) {
    refuse(R"("{}" must be a boolean, got {})", keyword, value.kind_name());
  }
  return value.truthy();
}

Value Builtin::operator()(const Call& call) const {
  if ((traits & trait_for(call.self)) == 0) {
    refuse(R"(cannot apply the filter "{}" to {})", name, call.self.kind_name());
  }
  if ((traits & cheap) != 0) {
    return run(call);
  }
  call.budget.spend(call.self.weight() + weight_of(call.positional));
  Value result = run(call);
  call.budget.spend(result.weight());
  return result;
}

const Builtin* find_filter(std::string_view name, bool bracketed) {
  for (const auto table :
       {std::span<const Builtin>(general_builtins), string_builtins(), collection_builtins()}) {
    if (const Builtin* found = find_in(table, name, bracketed ? bracketed_filter : bare_filter)) {
      return found;
    }
  }
  return nullptr;
}

const Builtin* find_method(std::string_view name, const Value& self) {
  if (self.is_string()) {
    return find_in(string_builtins(), name, method);
  }
  return self.is_dict() ? find_in(collection_builtins(), name, method) : nullptr;
}

const Builtin* find_global(std::string_view name) { return find_in(globals, name, on_any); }

Test find_test(std::string_view name) {
  const auto found = std::ranges::find(tests, name, &NamedTest::name);
  return found != tests.end() ? found->test : nullptr;
}

Value make_callable(const Callable& callable) {
  return Value::wrap(Value::Kind::callable, std::make_shared<Callable>(callable),
                     callable.receiver);
}

std::size_t weight_of(Arguments values) {
  std::size_t weight = 0;
  for (const Value& value : values) {
    weight += value.weight();
  }
  return weight;
}

std::size_t width_of(const Value& width) {
  const std::int64_t spaces = width.is_int() ? width.to_int64().value_or(-1) : -1;
  if (spaces < 0) {
    refuse("a width must be an integer from 0 up");
  }
  check_string_size(static_cast<std::size_t>(spaces));
  return static_cast<std::size_t>(spaces);
}

Value length_of(const Value& value, Budget& budget) {
  if (value.is_string()) {
    budget.spend(value.weight());
    return text_length(value.as_string());
  }
  return value.is_list() ? value.as_list().size() : value.as_dict().size();
}

}  // namespace wgk::jinja
