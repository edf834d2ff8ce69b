#pragma once

#include <cstdint>
#include <string_view>

#include "jinja/budget.hpp"
#include "jinja/value.hpp"

namespace wgk::jinja {

enum class Operator : std::uint8_t {
  logical_or,
  logical_and,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
  add,
  subtract,
  concatenate,
  multiply,
  divide,
  floor_divide,
  remainder,
  power,
};

/// Any operator but the two that short-circuit.
Value apply_binary(Operator op, const Value& left, const Value& right, Budget& budget);
Value apply_sign(Operator op, const Value& operand);
/// `not x` asks JavaScript, to which every list and dict is true.
bool is_true_to_javascript(const Value& value);
/// JavaScript's `===`.
bool strictly_equal(const Value& left, const Value& right);

Value index_of(const Value& object, const Value& key, Budget& budget);
Value member_of(const Value& object, Name key, Budget& budget);
Value slice_of(const Value& object, const Value& start, const Value& stop, const Value& step,
               Budget& budget);

}  // namespace wgk::jinja
