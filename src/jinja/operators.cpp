#include "jinja/operators.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "jinja/print.hpp"

namespace wgk::jinja {
namespace {

[[noreturn]] void refuse_operands(Operator op, const Value& left, const Value& right) {
  static constexpr auto spellings =
      std::to_array<std::string_view>({"or", "and", "==", "!=", "<", "<=", ">", ">=", "in",
                                       "not in", "+", "-", "~", "*", "/", "//", "%", "**"});
  refuse(R"(cannot apply "{}" to {} and {})", spellings[static_cast<std::size_t>(op)],
         left.kind_name(), right.kind_name());
}

bool is_numeric(const Value& value) { return value.is_number() || value.is_bool(); }

Value tagged(double number, bool is_float) {
  return is_float ? Value::floating(number) : Value::integer(number);
}

double remainder_of(double a, double b, Budget& budget) {
  // fmod takes time in proportion to the gap between the exponents.
  constexpr std::size_t steps_for_wide_gap = 256;
  budget.spend(std::abs(a) > std::abs(b) * 0x1p53 ? steps_for_wide_gap : 1);
  return std::fmod(a, b);
}

Value power(const Value& left, const Value& right) {
  const double base = left.to_number();
  const double exponent = right.to_number();
  const double result = std::pow(base, exponent);
  // Unlike C, JavaScript has no value for 1 ** Infinity.
  if (!std::isfinite(result) || (std::abs(base) == 1 && !std::isfinite(exponent))) {
    refuse("{} ** {} is not a finite number", left.to_string(), right.to_string());
  }
  return tagged(result, left.is_float() || right.is_float() || exponent < 0);
}

Value apply_to_numbers(Operator op, const Value& left, const Value& right, Budget& budget) {
  const double a = left.as_number();
  const double b = right.as_number();
  const bool is_float = left.is_float() || right.is_float();
  switch (op) {
    case Operator::add:
      return tagged(a + b, is_float);
    case Operator::subtract:
      return tagged(a - b, is_float);
    case Operator::multiply:
      return tagged(a * b, is_float);
    case Operator::divide:
      return Value::floating(a / b);
    case Operator::floor_divide:
      return tagged(std::floor(a / b), is_float);
    case Operator::remainder:
      return tagged(remainder_of(a, b, budget), is_float);
    case Operator::power:
      return power(left, right);
    case Operator::equal:
      return a == b;
    case Operator::not_equal:
      return a != b;
    case Operator::less:
      return a < b;
    case Operator::less_equal:
      return a <= b;
    case Operator::greater:
      return a > b;
    case Operator::greater_equal:
      return a >= b;
    default:
      refuse_operands(op, left, right);
  }
}

bool is_primitive(const Value& value) { return is_numeric(value) || value.is_string(); }

bool loosely_equal(const Value& left, const Value& right, Budget& budget) {
  if (left.is_nullish() || right.is_nullish()) {
    return left.is_nullish() && right.is_nullish();
  }
  if (!is_primitive(left)) {
    return is_primitive(right) ? loosely_equal(right, left, budget) : strictly_equal(left, right);
  }
  if (!is_primitive(right)) {
    const bool has_text = right.is_list() || members_of(right) != nullptr;
    return has_text && loosely_equal(left, coerce_to_text(right, budget), budget);
  }
  budget.spend(left.weight() + right.weight());
  if (left.is_string() && right.is_string()) {
    return left.as_string() == right.as_string();
  }
  return left.to_number() == right.to_number();
}

bool contains(Operator op, const Value& item, const Value& container, Budget& budget) {
  if (container.is_undefined()) {
    return false;
  }
  if (container.is_list() && !item.is_list() && !item.is_nullish()) {
    budget.spend(container.weight());
    return std::ranges::any_of(container.as_list(),
                               [&](const Value& other) { return strictly_equal(item, other); });
  }
  if (item.is_string() && container.is_string()) {
    budget.spend_on_search(container.as_string(), item.as_string());
    return container.as_string().find(item.as_string()) != std::string::npos;
  }
  if (item.is_string() && container.is_dict()) {
    budget.spend(item.weight());
    return container.as_dict().find(item.as_string()) != nullptr;
  }
  refuse_operands(op, item, container);
}

Value concatenate(const Value& left, const Value& right, Budget& budget) {
  std::string text = coerce_to_text(left, budget);
  append_coerced(text, right, budget);
  return text;
}

Value join_lists(const List& left, const List& right, Budget& budget) {
  budget.spend(left.size() + right.size());
  List items;
  items.reserve(left.size() + right.size());
  items.insert(items.end(), left.begin(), left.end());
  items.insert(items.end(), right.begin(), right.end());
  return items;
}

}  // namespace

Value apply_binary(Operator op, const Value& left, const Value& right, Budget& budget) {
  if (left.is_number() && right.is_number() && op != Operator::concatenate) {
    return apply_to_numbers(op, left, right, budget);
  }
  if (op == Operator::equal || op == Operator::not_equal) {
    return loosely_equal(left, right, budget) == (op == Operator::equal);
  }
  if (op == Operator::in || op == Operator::not_in) {
    return contains(op, left, right, budget) == (op == Operator::in);
  }
  if (op == Operator::power && is_numeric(left) && is_numeric(right)) {
    return power(left, right);
  }
  if (op == Operator::add && left.is_list() && right.is_list()) {
    return join_lists(left.as_list(), right.as_list(), budget);
  }
  const bool adds_text = op == Operator::add && (left.is_string() || right.is_string());
  if ((adds_text || op == Operator::concatenate) && !left.is_nullish() && !right.is_nullish()) {
    return concatenate(left, right, budget);
  }
  refuse_operands(op, left, right);
}

Value apply_sign(Operator op, const Value& operand) {
  if (!is_numeric(operand)) {
    refuse("cannot put a sign on {}", operand.kind_name());
  }
  const double number = operand.to_number();
  return tagged(op == Operator::subtract ? -number : number, operand.is_float());
}

bool is_true_to_javascript(const Value& value) {
  return value.is_list() || value.is_dict() || value.truthy();
}

bool strictly_equal(const Value& left, const Value& right) {
  if (left.is_nullish() || right.is_nullish()) {
    return left.is_nullish() && right.is_nullish();
  }
  if (left.is_string() && right.is_string()) {
    return left.as_string() == right.as_string();
  }
  if (is_numeric(left) && is_numeric(right)) {
    return left.is_bool() == right.is_bool() && left.to_number() == right.to_number();
  }
  return left.object() == right.object();
}

}  // namespace wgk::jinja
