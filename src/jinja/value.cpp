#include "jinja/value.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "jinja/budget.hpp"
#include "jinja/print.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

constexpr std::size_t usual_members = 8;

bool is_whole(double number) { return std::isfinite(number) && std::trunc(number) == number; }

void check_depth(int depth) { check_limit(depth, limits::value_depth, "levels in a value"); }

struct Importer {
  int depth = 0;

  Value operator()(std::monostate /*null*/) const { return Value::none(); }
  Value operator()(const auto& scalar) const { return Value(scalar); }
  Value operator()(const wgk::Value::List& items) const {
    check_depth(depth + 1);
    check_list_size(items.size());
    List list;
    list.reserve(items.size());
    for (const wgk::Value& item : items) {
      list.push_back(std::visit(Importer{depth + 1}, item.data()));
    }
    return list;
  }
  Value operator()(const wgk::Value::Record& members) const {
    check_depth(depth + 1);
    Dict dict;
    for (const auto& [key, member] : members) {
      dict.set(key, std::visit(Importer{depth + 1}, member.data()));
    }
    return dict;
  }
};

}  // namespace

Value::Value(double number) : Value(is_whole(number) ? Kind::integer : Kind::floating, number) {}

Value::Value(std::string text) : kind_(Kind::string) {
  check_string_size(text.size());
  weight_ += static_cast<std::uint32_t>(text.size() / limits::bytes_per_step);
  object_ = std::make_shared<std::string>(std::move(text));
}

Value::Value(List items) : kind_(Kind::list), depth_(1) {
  check_list_size(items.size());
  for (const Value& item : items) {
    contain(item);
  }
  object_ = std::make_shared<List>(std::move(items));
}

Value::Value(Dict members) : kind_(Kind::dict), depth_(1) {
  for (const auto& [key, member] : members) {
    contain(member, key.size());
  }
  object_ = std::make_shared<Dict>(std::move(members));
}

void Value::contain(const Value& item, std::size_t key_bytes) {
  const std::size_t weight = weight_ + item.weight() + key_bytes / limits::bytes_per_step;
  check_limit(weight, limits::value_weight, "items in a value");
  check_depth(item.depth_ + 1);
  weight_ = static_cast<std::uint32_t>(weight);
  depth_ = std::max(depth_, static_cast<std::uint8_t>(item.depth_ + 1));
  items_normal_ = items_normal_ && item.is_normal();
}

Value Value::function(Function body) {
  return wrap(Kind::function, std::make_shared<Function>(std::move(body)), {});
}

Value Value::from(const wgk::Value& value) { return std::visit(Importer{}, value.data()); }

Value Value::tuple(List items) {
  Value value(std::move(items));
  value.tuple_ = true;
  return value;
}

Value Value::wrap(Kind kind, std::shared_ptr<void> object, const Value& held) {
  Value value(kind, 0);
  value.depth_ = held.depth_;
  value.object_ = std::move(object);
  return value;
}

void Value::wrong_kind(std::string_view expected) const {
  refuse("expected {}, got {}", expected, kind_name());
}

const std::string& Value::as_string() const {
  if (!is_string()) {
    wrong_kind("a string");
  }
  return *static_cast<const std::string*>(object());
}

const List& Value::as_list() const {
  if (!is_list()) {
    wrong_kind("a list");
  }
  return *static_cast<const List*>(object());
}

const Dict& Value::as_dict() const {
  if (!is_dict()) {
    wrong_kind("a dict");
  }
  return *static_cast<const Dict*>(object());
}

const Function& Value::as_function() const {
  if (!is_function()) {
    wrong_kind("a function");
  }
  return *static_cast<const Function*>(object());
}

std::optional<std::int64_t> Value::to_int64() const noexcept {
  if (!is_number() || !is_whole(number_) || number_ < -0x1p63 || number_ >= 0x1p63) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(number_);
}

double Value::to_number() const {
  if (is_number() || is_bool()) {
    return number_;
  }
  if (is_string()) {
    return parse_number(as_string());
  }
  if (is_list()) {
    Budget budget(limits::template_steps);
    return parse_number(coerce_to_text(*this, budget));
  }
  return std::numeric_limits<double>::quiet_NaN();
}

bool Value::truthy() const noexcept {
  switch (kind_) {
    case Kind::string:
      return !static_cast<const std::string*>(object())->empty();
    case Kind::list:
      return !static_cast<const List*>(object())->empty();
    case Kind::dict:
      return !static_cast<const Dict*>(object())->empty();
    default:
      return object_ != nullptr || (number_ != 0 && !std::isnan(number_));
  }
}

std::string Value::to_string() const {
  Budget budget(limits::template_steps);
  std::string text;
  print(text, *this, budget);
  return text;
}

std::string_view Value::kind_name() const noexcept {
  static constexpr auto names = std::to_array<std::string_view>(
      {"undefined", "none", "a boolean", "an integer", "a float", "a string", "a list", "a dict",
       "a function", "a namespace", "a function"});
  return tuple_ ? "a tuple" : names[static_cast<std::size_t>(kind_)];
}

bool Value::is_normal() const noexcept {
  return is_number() ? is_int() == is_whole(number_) : items_normal_ && !tuple_;
}

Value Value::normalized() const {
  if (is_normal()) {
    return *this;
  }
  if (is_number()) {
    return number_;
  }
  if (is_list()) {
    List items;
    items.reserve(as_list().size());
    for (const Value& item : as_list()) {
      items.push_back(item.normalized());
    }
    return items;
  }
  Dict members;
  for (const auto& [key, member] : as_dict()) {
    members.set(key, member.normalized());
  }
  return members;
}

Dict::Dict(std::initializer_list<Member> members) {
  reserve(members.size());
  for (const auto& [key, value] : members) {
    set(key, value);
  }
}

void Dict::reserve(std::size_t count) {
  members_.reserve(count);
  slots_.reserve(count);
}

Dict::Place Dict::locate(Name key) const noexcept {
  std::size_t low = 0;
  std::size_t high = slots_.size();
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    const Slot slot = slots_[middle];
    bool before = key.hash < slot.hash;
    if (key.hash == slot.hash) {
      const int order = key.text.compare(members_[slot.position].key);
      if (order == 0) {
        return {middle, true};
      }
      before = order < 0;
    }
    low = before ? low : middle + 1;
    high = before ? middle : high;
  }
  return {low, false};
}

const Value* Dict::find(Name key) const noexcept {
  const Place place = locate(key);
  return place.found ? &members_[slots_[place.slot].position].value : nullptr;
}

void Dict::set(Name key, Value value) {
  const Place place = locate(key);
  if (place.found) {
    members_[slots_[place.slot].position].value = std::move(value);
    return;
  }
  check_limit(size() + 1, limits::dict_members, "names in a dict, scope or template");
  if (members_.capacity() == 0) {
    reserve(usual_members);
  }
  const Slot slot{key.hash, static_cast<std::uint32_t>(size())};
  members_.push_back({std::string(key.text), std::move(value)});
  slots_.insert(slots_.begin() + static_cast<std::ptrdiff_t>(place.slot), slot);
}

}  // namespace wgk::jinja
