#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "jinja/limits.hpp"
#include "plan/helpers.hpp"

// A helper given an undefined shape or axis, such as an absent port's, gives NaN, false or
// undefined. Only those that the format says can fail do so.
namespace wgk::plan {
namespace {

using jinja::Arguments;
using jinja::List;
using Datum = jinja::Value;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// `axis` modulo `rank`, or nothing unless it is whole and the rank positive.
std::optional<std::size_t> wrap(const Datum& axis, std::int64_t rank) {
  const auto value = axis.to_int64();
  if (!value || rank <= 0) {
    return std::nullopt;
  }
  const std::int64_t remainder = *value % rank;
  return static_cast<std::size_t>(remainder < 0 ? remainder + rank : remainder);
}

std::size_t checked_axis(const Datum& axis, const List& shape, std::string_view helper) {
  const auto value = axis.to_int64();
  const std::int64_t rank = std::ssize(shape);
  if (!value || *value < -rank || *value >= rank) {
    fail(ErrorCode::invalid_argument, "{}: axis {} is out of range for rank {}", helper,
         axis.to_string(), rank);
  }
  return *wrap(axis, rank);
}

double product(Arguments dimensions) {
  double result = 1;
  for (const Datum& dimension : dimensions) {
    result *= dimension.to_number();
  }
  return result;
}

Datum numel(Arguments arguments) {
  const Datum shape = argument(arguments, 0);
  return shape.is_list() ? product(shape.as_list()) : not_a_number;
}

Datum dim(Arguments arguments) {
  const Datum shape = argument(arguments, 0);
  if (!shape.is_list()) {
    return {};
  }
  if (shape.as_list().empty()) {
    return Datum::none();
  }
  const auto axis = wrap(argument(arguments, 1), std::ssize(shape.as_list()));
  return axis ? shape.as_list()[*axis] : Datum();
}

// The products of the dimensions before and after an axis.
std::pair<double, double> around(Arguments arguments) {
  const Datum shape = argument(arguments, 0);
  if (!shape.is_list()) {
    return {not_a_number, not_a_number};
  }
  const Arguments dimensions = shape.as_list();
  if (dimensions.empty()) {
    return {1, 1};
  }
  const auto axis = wrap(argument(arguments, 1), std::ssize(dimensions));
  if (!axis) {
    return {not_a_number, not_a_number};
  }
  return {product(dimensions.first(*axis)), product(dimensions.subspan(*axis + 1))};
}

Datum rows(Arguments arguments) {
  const auto [outer, inner] = around(arguments);
  return outer * inner;
}

Datum slice(Arguments arguments, bool front) {
  const Datum shape = argument(arguments, 0);
  if (!shape.is_list()) {
    return {};
  }
  const List& items = shape.as_list();
  const double wanted = std::fmax(argument(arguments, 1).to_number(), 0);
  const auto cut = items.begin() +
                   static_cast<std::ptrdiff_t>(std::min(wanted, static_cast<double>(items.size())));
  return front ? List(items.begin(), cut) : List(cut, items.end());
}

std::size_t list_length(const Datum& count, std::string_view helper) {
  const double length = std::fmax(count.to_number(), 0);
  if (length > jinja::limits::list_items) {
    fail(ErrorCode::limit_exceeded, "{} would make {} items, over the limit of {}", helper, length,
         jinja::limits::list_items);
  }
  return static_cast<std::size_t>(length);
}

Datum fill(Arguments arguments) {
  return List(list_length(argument(arguments, 1), "fill"), argument(arguments, 0));
}

Datum reversed_axes(Arguments arguments) {
  List axes;
  for (std::size_t axis = list_length(argument(arguments, 0), "reversedAxes"); axis > 0; --axis) {
    axes.emplace_back(axis - 1);
  }
  return axes;
}

Datum move_axis(Arguments arguments) {
  List shape = argument(arguments, 0).as_list();
  const auto from = checked_axis(argument(arguments, 1), shape, "moveAxis");
  const auto to = checked_axis(argument(arguments, 2), shape, "moveAxis");
  Datum moved = shape[from];
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(from));
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(to), std::move(moved));
  return shape;
}

Datum permute_shape(Arguments arguments) {
  const List shape = argument(arguments, 0).as_list();
  const Datum permutation = argument(arguments, 1);
  std::vector<bool> seen(shape.size());
  List result;
  for (const Datum& axis : permutation.as_list()) {
    const std::size_t index = checked_axis(axis, shape, "permuteShape");
    seen[index] = true;
    result.push_back(shape[index]);
  }
  if (result.size() != shape.size() || std::ranges::count(seen, false) != 0) {
    fail(ErrorCode::invalid_argument, "permuteShape: {} is not a permutation of {} axes",
         permutation.to_string(), shape.size());
  }
  return result;
}

// Counted from the last dimension, and 1 past the first.
double from_end(Arguments shape, std::size_t index) {
  return index < shape.size() ? shape[shape.size() - 1 - index].to_number() : 1;
}

std::optional<List> broadcast(Arguments left, Arguments right) {
  List result(std::max(left.size(), right.size()));
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double a = from_end(left, i);
    const double b = from_end(right, i);
    if (a != b && a != 1 && b != 1) {
      return std::nullopt;
    }
    result[result.size() - 1 - i] = a == 1 ? b : a;
  }
  return result;
}

Datum broadcast_shape(Arguments arguments) {
  const Datum a = argument(arguments, 0);
  const Datum b = argument(arguments, 1);
  auto result = broadcast(a.as_list(), b.as_list());
  if (!result) {
    fail(ErrorCode::invalid_argument, "shapes {} and {} do not broadcast", a.to_string(),
         b.to_string());
  }
  return std::move(*result);
}

Datum matmul_shape(Arguments arguments) {
  const Datum a = argument(arguments, 0);
  const Datum b = argument(arguments, 1);
  const Arguments left = a.as_list();
  const Arguments right = b.as_list();
  const auto batch = [](Arguments shape) {
    return shape.first(shape.size() - std::min<std::size_t>(shape.size(), 2));
  };
  auto result = broadcast(batch(left), batch(right));
  if (left.empty() || right.empty() || !result ||
      from_end(left, 0) != from_end(right, right.size() == 1 ? 0 : 1)) {
    fail(ErrorCode::invalid_argument, "shapes {} and {} cannot be multiplied", a.to_string(),
         b.to_string());
  }
  if (left.size() > 1) {
    result->emplace_back(from_end(left, 1));
  }
  if (right.size() > 1) {
    result->emplace_back(from_end(right, 0));
  }
  return std::move(*result);
}

Datum broadcastable(Arguments arguments) {
  const Datum from = argument(arguments, 0);
  const Datum to = argument(arguments, 1);
  if (!from.is_list() || !to.is_list() || from.as_list().size() > to.as_list().size()) {
    return false;
  }
  for (std::size_t i = 0; i < from.as_list().size(); ++i) {
    const double dimension = from_end(from.as_list(), i);
    if (dimension != 1 && dimension != from_end(to.as_list(), i)) {
      return false;
    }
  }
  return true;
}

Datum same_shape(Arguments arguments) {
  const Datum a = argument(arguments, 0);
  const Datum b = argument(arguments, 1);
  return a.is_list() && b.is_list() &&
         std::ranges::equal(a.as_list(), b.as_list(), {}, &Datum::to_number, &Datum::to_number);
}

// `arguments` are (axes, axis, rank).
std::optional<std::size_t> position_of_axis(Arguments arguments) {
  const Datum axes = argument(arguments, 0);
  const std::int64_t rank = argument(arguments, 2).to_int64().value_or(0);
  const auto wanted = wrap(argument(arguments, 1), rank);
  if (!axes.is_list() || !wanted) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < axes.as_list().size(); ++i) {
    if (wrap(axes.as_list()[i], rank) == wanted) {
      return i;
    }
  }
  return std::nullopt;
}

Datum axis_value(Arguments arguments) {
  const Datum values = argument(arguments, 0);
  const auto position = values.is_list() ? position_of_axis(arguments.subspan(1)) : std::nullopt;
  if (position && *position < values.as_list().size()) {
    return values.as_list()[*position];
  }
  return argument(arguments, 4);
}

}  // namespace

void add_shape_helpers(jinja::Scope& scope) {
  const auto add = [&](std::string_view name, jinja::Function body) {
    scope.set(name, Datum::function(std::move(body)));
  };
  add("numel", numel);
  add("dim", dim);
  add("rows", rows);
  add("outer", [](Arguments a) { return around(a).first; });
  add("inner", [](Arguments a) { return around(a).second; });
  add("prefix", [](Arguments a) { return slice(a, true); });
  add("suffix", [](Arguments a) { return slice(a, false); });
  add("fill", fill);
  add("reversedAxes", reversed_axes);
  add("moveAxis", move_axis);
  add("permuteShape", permute_shape);
  add("broadcastShape", broadcast_shape);
  add("matmulShape", matmul_shape);
  add("broadcastable", broadcastable);
  add("sameShape", same_shape);
  add("hasAxis", [](Arguments a) { return position_of_axis(a).has_value(); });
  add("axisValue", axis_value);
}

}  // namespace wgk::plan
