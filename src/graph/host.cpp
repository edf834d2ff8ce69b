#include "graph/host.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "core/elements.hpp"

namespace wgk::graph {
namespace {

template <class Visitor>
void visit_host_type(DType dtype, const Visitor& visitor) {
  dtype == float64 ? visitor(double{}) : visit_dtype(dtype, visitor);
}

template <class Number>
std::vector<Number> numbers_of(const Ref& ref) {
  const std::vector<std::byte> bytes = bytes_of(ref);
  std::vector<Number> numbers(static_cast<std::size_t>(ref.view.count()));
  visit_host_type(
      ref.dtype() == DType::boolean ? DType::uint8 : ref.dtype(), [&]<class T>(T element) {
        for (std::size_t index = 0; index < numbers.size(); ++index) {
          std::memcpy(&element, &bytes[index * sizeof element], sizeof element);
          if constexpr (std::integral<T>) {
            numbers[index] = static_cast<Number>(element);  // NOLINT(bugprone-signed-char-misuse)
          } else if constexpr (std::same_as<Number, double>) {
            numbers[index] = to_double(element);
          } else {
            numbers[index] = from_double<Number>(std::trunc(to_double(element)));
          }
        }
      });
  return numbers;
}

template <class Number>
ConstantPtr from_numbers(TensorType type, const std::vector<Number>& numbers) {
  std::vector<std::byte> bytes(numbers.size() * host_bytes(type.dtype));
  visit_host_type(type.dtype, [&]<class T>(T element) {
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      if constexpr (HalfElement<T> ||
                    (std::integral<T> && !std::same_as<T, bool> && std::same_as<Number, double>)) {
        const auto real = static_cast<double>(numbers[index]);
        element = from_double<T>(HalfElement<T> ? real : std::trunc(real));
      } else {
        element = static_cast<T>(numbers[index]);
      }
      std::memcpy(&bytes[index * sizeof element], &element, sizeof element);
    }
  });
  return make_constant(std::move(type), std::move(bytes));
}

template <class Number>
using Function = Number (*)(Number, Number, Number);

template <class Number>
Function<Number> shared_function(std::string_view name) {
  using N = Number;
  static const std::map<std::string_view, Function<N>> functions{
      {"Identity", [](N a, N, N) { return a; }},
      {"Cast", [](N a, N, N) { return a; }},
      {"Where", [](N c, N a, N b) { return c != 0 ? a : b; }},
      {"Equal", [](N a, N b, N) { return N(a == b); }},
      {"Less", [](N a, N b, N) { return N(a < b); }},
      {"LessOrEqual", [](N a, N b, N) { return N(a <= b); }},
      {"Greater", [](N a, N b, N) { return N(a > b); }},
      {"GreaterOrEqual", [](N a, N b, N) { return N(a >= b); }},
      {"Max", [](N a, N b, N) { return std::isnan(b) ? b : std::max(a, b); }},
      {"Min", [](N a, N b, N) { return std::isnan(b) ? b : std::min(a, b); }}};
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

Function<double> real_function(std::string_view name) {
  using N = double;
  static const std::map<std::string_view, Function<N>> functions{
      {"Add", [](N a, N b, N) { return a + b; }},
      {"Sub", [](N a, N b, N) { return a - b; }},
      {"Mul", [](N a, N b, N) { return a * b; }},
      {"Div", [](N a, N b, N) { return a / b; }},
      {"Pow", [](N a, N b, N) { return std::pow(a, b); }},
      {"Neg", [](N a, N, N) { return -a; }},
      {"Reciprocal", [](N a, N, N) { return 1 / a; }},
      {"Sqrt", [](N a, N, N) { return std::sqrt(a); }},
      {"Abs", [](N a, N, N) { return std::abs(a); }},
      {"Exp", [](N a, N, N) { return std::exp(a); }},
      {"Log", [](N a, N, N) { return std::log(a); }},
      {"Sin", [](N a, N, N) { return std::sin(a); }},
      {"Cos", [](N a, N, N) { return std::cos(a); }},
      {"Floor", [](N a, N, N) { return std::floor(a); }},
      {"Ceil", [](N a, N, N) { return std::ceil(a); }}};
  const auto found = functions.find(name);
  return found == functions.end() ? shared_function<N>(name) : found->second;
}

Function<std::int64_t> integer_function(std::string_view name) {
  using N = std::int64_t;
  using Wrapping = std::uint64_t;
  static const std::map<std::string_view, Function<N>> functions{
      {"Add", [](N a, N b, N) { return N(Wrapping(a) + Wrapping(b)); }},
      {"Sub", [](N a, N b, N) { return N(Wrapping(a) - Wrapping(b)); }},
      {"Mul", [](N a, N b, N) { return N(Wrapping(a) * Wrapping(b)); }},
      {"Div", [](N a, N b, N) { return a / b; }},
      {"Mod", [](N a, N b, N) { return a % b + (a % b < 0 ? b : 0); }},
      {"Neg", [](N a, N, N) { return N(-Wrapping(a)); }},
      {"Abs", [](N a, N, N) { return a < 0 ? N(-Wrapping(a)) : a; }},
      {"Not", [](N a, N, N) { return N(a == 0); }},
      {"And", [](N a, N b, N) { return N(a != 0 && b != 0); }},
      {"Or", [](N a, N b, N) { return N(a != 0 || b != 0); }}};
  const auto found = functions.find(name);
  return found == functions.end() ? shared_function<N>(name) : found->second;
}

template <class Number>
ConstantPtr apply(Function<Number> function, std::span<const Ref> inputs,
                  const TensorType& result) {
  if (function == nullptr) {
    return nullptr;
  }
  std::vector<std::vector<Number>> columns(inputs.size());
  std::ranges::transform(inputs, columns.begin(), numbers_of<Number>);
  const auto column = [&](std::size_t index) -> std::vector<Number>& {
    return columns[std::min(index, columns.size() - 1)];
  };
  for (std::size_t index = 0; index < columns[0].size(); ++index) {
    columns[0][index] = function(column(0)[index], column(1)[index], column(2)[index]);
  }
  return from_numbers(result, columns[0]);
}

}  // namespace

std::vector<std::byte> bytes_of(const Ref& ref) {
  const std::size_t size = host_bytes(ref.dtype());
  const View& view = ref.view;
  std::vector<std::byte> bytes(static_cast<std::size_t>(view.count()) * size);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    std::int64_t source = view.offset;
    auto rest = static_cast<std::int64_t>(at / size);
    for (std::size_t axis = view.shape.size(); axis-- > 0; rest /= view.shape[axis]) {
      source += rest % view.shape[axis] * view.strides[axis];
    }
    std::memcpy(&bytes[at], &ref.op->constant->bytes[static_cast<std::size_t>(source) * size],
                size);
  }
  return bytes;
}

Ints integers_of(const Ref& ref) { return numbers_of<std::int64_t>(ref); }
std::vector<double> reals_of(const Ref& ref) { return numbers_of<double>(ref); }
Ref first_of(const Ref& ref) { return {ref.op, ref.result, {.offset = ref.view.offset}}; }

ConstantPtr from_integers(TensorType type, const Ints& elements) {
  return from_numbers(std::move(type), elements);
}
ConstantPtr from_reals(TensorType type, const std::vector<double>& elements) {
  return from_numbers(std::move(type), elements);
}

ConstantPtr evaluate(std::string_view function, const Values& attributes,
                     std::span<const Ref> inputs, const TensorType& result) {
  if (is_real(inputs.back().dtype())) {
    // A real outside an integer's range has no one answer, and the GPU's must be the only one.
    const auto is_plain = [](double real) { return real >= 0 && real < 128; };
    const auto is_wide = [](double real) { return std::abs(real) < INT32_MAX; };
    const bool truncates =
        function == "Cast" && !is_real(result.dtype) && result.dtype != DType::boolean;
    const bool is_signed_and_wide = result.dtype == DType::int32 || result.dtype == DType::int64;
    if (truncates &&
        !std::ranges::all_of(reals_of(inputs[0]), is_signed_and_wide ? +is_wide : +is_plain)) {
      return nullptr;
    }
    return function == "Pow" && !is_real(result.dtype)
               ? nullptr
               : apply(real_function(function), inputs, result);
  }
  if (function == "Pow" && is_real(result.dtype)) {
    return apply(real_function(function), inputs, result);
  }
  const auto fmod = attributes.find("fmod");
  const bool divides_oddly = (function == "Div" || function == "Mod") &&
                             (std::ranges::min(integers_of(inputs[1])) <= 0 ||
                              (fmod != attributes.end() && fmod->second != Value(0)));
  return divides_oddly || inputs.back().dtype() == DType::uint64
             ? nullptr
             : apply(integer_function(function), inputs, result);
}

}  // namespace wgk::graph
