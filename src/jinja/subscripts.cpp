#include <algorithm>
#include <cmath>

#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/print.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

/// Positions stay doubles until they are known to be inside, as an int may be huge or NaN.
Value item_at(const List& items, double position) {
  const auto size = static_cast<double>(items.size());
  position = std::isnan(position) ? 0 : position;
  position = position < 0 ? position + size : position;
  return position >= 0 && position < size ? items[static_cast<std::size_t>(position)] : Value();
}

double slice_bound(const Value& bound, double fallback) {
  if (!bound.is_int() && !bound.is_undefined()) {
    refuse("a slice takes integers, got {}", bound.kind_name());
  }
  return bound.is_int() ? bound.as_number() : fallback;
}

List slice_items(const List& items, const Value& from, const Value& to, const Value& by) {
  const auto size = static_cast<double>(items.size());
  const double step = slice_bound(by, 1);
  const bool forward = step > 0;
  const auto place = [&](double bound) {
    const double lowest = forward ? 0 : -1;
    return std::clamp(bound < 0 ? bound + size : bound, lowest, lowest + size);
  };
  const double start = place(slice_bound(from, forward ? 0 : size));
  double stop = slice_bound(to, forward ? size : -1);
  // Going backwards, JavaScript's engine takes a stop of -1 as "before the first item".
  stop = !forward && stop == -1 ? stop : place(stop);

  List result;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): JavaScript's engine adds the step in doubles.
  for (double at = start; forward ? at < stop : step < 0 && at > stop; at += step) {
    result.push_back(items[static_cast<std::size_t>(at)]);
  }
  return result;
}

}  // namespace

Value member_of(const Value& object, Name key, Budget& budget) {
  if (const Dict* members = members_of(object)) {
    if (const Value* member = members->find(key)) {
      return *member;
    }
  } else if (key.text == "length" && (object.is_list() || object.is_string())) {
    return length_of(object, budget);
  }
  const Builtin* method = find_method(key.text, object);
  return method != nullptr ? make_callable({.builtin = method, .receiver = object}) : Value();
}

Value index_of(const Value& object, const Value& key, Budget& budget) {
  if (key.is_string()) {
    budget.spend(key.weight());
    return member_of(object, key.as_string(), budget);
  }
  if (key.is_int() && object.is_list()) {
    return item_at(object.as_list(), key.as_number());
  }
  if (key.is_int() && object.is_string()) {
    return item_at(characters_of(object.as_string(), budget), key.as_number());
  }
  refuse("cannot index {} with {}", object.kind_name(), key.kind_name());
}

Value slice_of(const Value& object, const Value& start, const Value& stop, const Value& step,
               Budget& budget) {
  if (object.is_list()) {
    List items = slice_items(object.as_list(), start, stop, step);
    budget.spend(items.size());
    return items;
  }
  if (!object.is_string()) {
    refuse("cannot slice {}", object.kind_name());
  }
  std::string text;
  for (const Value& c : slice_items(characters_of(object.as_string(), budget), start, stop, step)) {
    text += c.as_string();
  }
  return text;
}

}  // namespace wgk::jinja
