#include "testing/reference.hpp"

#include <algorithm>
#include <array>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "testing/layout.hpp"
#include "testing/reference/families.hpp"

namespace wgk::testing {
namespace {

template <auto family, auto... choice>
Expectation member_of(const Operands& operands) {
  return family(operands, choice...);
}

struct Operator {
  std::string_view id;
  Expectation (*compute)(const Operands&);
  bool only_compares = false;
};

constexpr std::array<Operator, 18> operators{{
    {"ai.onnx.ArgMax", member_of<arg_extreme, true>, true},
    {"ai.onnx.ArgMin", member_of<arg_extreme, false>, true},
    {"ai.onnx.LayerNormalization", member_of<normalize, true>},
    {"ai.onnx.LogSoftmax", member_of<softmax, true>},
    {"ai.onnx.RMSNormalization", member_of<normalize, false>},
    {"ai.onnx.ReduceL1", member_of<reduce, Reducer::l1>},
    {"ai.onnx.ReduceL2", member_of<reduce, Reducer::l2>},
    {"ai.onnx.ReduceLogSum", member_of<reduce, Reducer::log_sum>},
    {"ai.onnx.ReduceLogSumExp", member_of<reduce, Reducer::log_sum_exp>},
    {"ai.onnx.ReduceMax", member_of<reduce, Reducer::max>, true},
    {"ai.onnx.ReduceMean", member_of<reduce, Reducer::mean>},
    {"ai.onnx.ReduceMin", member_of<reduce, Reducer::min>, true},
    {"ai.onnx.ReduceProd", member_of<reduce, Reducer::prod>},
    {"ai.onnx.ReduceSum", member_of<reduce, Reducer::sum>},
    {"ai.onnx.ReduceSumSquare", member_of<reduce, Reducer::sum_square>},
    {"ai.onnx.Softmax", member_of<softmax, false>},
    {"ai.onnx.TopK", top_k, true},
    {"wgk.Standardise", standardise},
}};

const Operator* find_operator(std::string_view id) {
  const auto* found = std::ranges::find(operators, id, &Operator::id);
  return found == operators.end() ? nullptr : found;
}

double number_in(const Value& value, std::string_view name) {
  return std::visit(
      [&]<class T>(const T& held) -> double {
        if constexpr (std::is_arithmetic_v<T>) {
          return static_cast<double>(held);
        } else {
          fail(ErrorCode::invalid_argument, "{} is {}, not a number", name, to_string(value));
        }
      },
      value.data());
}

}  // namespace

const HostTensor& Operands::input(std::string_view name) const {
  const auto found = inputs.find(name);
  if (found == inputs.end()) {
    fail(ErrorCode::invalid_argument, "the reference needs input \"{}\"", name);
  }
  return found->second;
}

double Operands::real(std::string_view name, double fallback) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? fallback : number_in(found->second, name);
}

std::int64_t Operands::integer(std::string_view name, std::int64_t fallback) const {
  return from_double<std::int64_t>(real(name, static_cast<double>(fallback)));
}

std::vector<std::int64_t> Operands::integers(std::string_view name) const {
  const auto found = parameters.find(name);
  if (found == parameters.end()) {
    return {};
  }
  const auto* items = std::get_if<Value::List>(&found->second.data());
  if (items == nullptr) {
    return {integer(name, 0)};
  }
  std::vector<std::int64_t> result;
  for (const Value& item : *items) {
    result.push_back(from_double<std::int64_t>(number_in(item, name)));
  }
  return result;
}

std::size_t Operands::axis(std::int64_t fallback) const {
  return normalize_axis(integer("axis", fallback), input("x").shape);
}

std::shared_ptr<float[]> unset_floats(const Shape& shape) {
  return std::make_unique_for_overwrite<float[]>(count_of(shape));
}

Expected approximate_output(DType dtype, const Shape& shape) {
  return {.type = {dtype, shape},
          .approximate = unset_floats(shape),
          .tolerance = default_tolerance(dtype)};
}

Expected exact_output(DType dtype, const Shape& shape) {
  return {.type = {dtype, shape}, .exact = zeros(dtype, shape)};
}

bool has_reference(std::string_view operator_id) { return find_operator(operator_id) != nullptr; }

bool flushes_results(std::string_view operator_id) {
  return operator_id.ends_with("Softmax") || operator_id.ends_with("Normalization") ||
         operator_id == "wgk.Standardise";
}

bool only_compares(std::string_view operator_id) {
  return has_reference(operator_id) && find_operator(operator_id)->only_compares;
}

Expectation reference(std::string_view operator_id, const HostTensors& inputs,
                      const Values& parameters) {
  if (!has_reference(operator_id)) {
    fail(ErrorCode::unsupported, "{}: there is no reference for this operator", operator_id);
  }
  return find_operator(operator_id)->compute({inputs, parameters});
}

}  // namespace wgk::testing
