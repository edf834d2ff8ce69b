#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <type_traits>

#include "core/half.hpp"
#include "wgk/types.hpp"

namespace wgk {

template <class T>
concept HalfElement = std::same_as<T, Float16> || std::same_as<T, BFloat16>;
template <class T>
concept FloatElement = std::same_as<T, float> || HalfElement<T>;

constexpr bool is_float(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float16 || dtype == DType::bfloat16;
}

/// Calls `visitor(T{})` for the C++ type T of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::float16:
      return visitor(Float16{});
    case DType::bfloat16:
      return visitor(BFloat16{});
    case DType::int8:
      return visitor(std::int8_t{});
    case DType::int16:
      return visitor(std::int16_t{});
    case DType::int32:
      return visitor(std::int32_t{});
    case DType::int64:
      return visitor(std::int64_t{});
    case DType::uint8:
      return visitor(std::uint8_t{});
    case DType::uint16:
      return visitor(std::uint16_t{});
    case DType::uint32:
      return visitor(std::uint32_t{});
    case DType::uint64:
      return visitor(std::uint64_t{});
    case DType::boolean:
      return visitor(bool{});
    case DType::float32:
      break;
  }
  return visitor(float{});
}

/// The tensor's bytes as elements of T, which must have their size.
template <class T>
std::span<T> elements(HostTensor& tensor) {
  return {reinterpret_cast<T*>(tensor.bytes.data()), tensor.bytes.size() / sizeof(T)};
}
template <class T>
std::span<const T> elements(const HostTensor& tensor) {
  return {reinterpret_cast<const T*>(tensor.bytes.data()), tensor.bytes.size() / sizeof(T)};
}

/// Exact, except for 64-bit integers past 2^53.
template <class T>
double to_double(T element) {
  if constexpr (HalfElement<T>) {
    return to_float(element);
  } else {
    return static_cast<double>(element);
  }
}

/// The nearest T, ties to even. Integers saturate, and NaN gives 0.
template <class T>
T from_double(double value) {
  if constexpr (std::same_as<T, Float16>) {
    return to_float16(value);
  } else if constexpr (std::same_as<T, BFloat16>) {
    return to_bfloat16(value);
  } else if constexpr (std::same_as<T, float>) {
    return static_cast<float>(value);
  } else {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<double>(Limits::max())) {
      return Limits::max();
    }
    if (value <= static_cast<double>(Limits::lowest())) {
      return Limits::lowest();
    }
    return std::isnan(value) ? T{} : static_cast<T>(std::nearbyint(value));
  }
}

/// A tensor of zeros.
HostTensor zeros(DType dtype, Shape shape);

/// One element by its flat index. Loops over large tensors use `visit_dtype` instead.
double element_as_double(const HostTensor& tensor, std::size_t index);
/// The shortest text that reads back as the same element: "0.1", "-inf", "true".
std::string element_text(const HostTensor& tensor, std::size_t index);

/// Converts as `from_double` does, but exactly between integer types.
HostTensor cast(const HostTensor& tensor, DType dtype);

}  // namespace wgk
