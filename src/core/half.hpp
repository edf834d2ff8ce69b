#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "wgk/types.hpp"

namespace wgk {

inline float to_float(Float16 value) {
  return static_cast<float>(std::bit_cast<_Float16>(value.bits));
}

inline float to_float(BFloat16 value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16U);
}

/// The nearest value, ties to even.
inline Float16 to_float16(double value) {
  return {std::bit_cast<std::uint16_t>(static_cast<_Float16>(value))};
}

/// The nearest value, ties to even.
inline BFloat16 to_bfloat16(double value) {
  const auto narrow = static_cast<float>(value);
  const auto bits = std::bit_cast<std::uint32_t>(narrow);
  const std::uint32_t upper = bits >> 16U;
  if (std::isnan(narrow)) {
    return {static_cast<std::uint16_t>(upper | 0x40U)};
  }
  // A tie in float32 is a true tie only if narrowing to float32 was exact.
  const bool tie_goes_up = narrow == value ? (upper & 1U) != 0 : std::abs(value) > std::abs(narrow);
  return {static_cast<std::uint16_t>((bits + 0x7FFFU + (tie_goes_up ? 1U : 0U)) >> 16U)};
}

}  // namespace wgk
