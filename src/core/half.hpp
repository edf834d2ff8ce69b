#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "wgk/types.hpp"

namespace wgk {

// WebAssembly has no _Float16.
inline float to_float(Float16 value) {
  const std::uint32_t bits = value.bits & 0x7FFFU;
  const std::uint32_t rebias = bits >= 0x7C00U ? 224 : 112;
  // No subnormal float takes part, since a process may be set to flush those.
  const float size = bits < 0x400U ? static_cast<float>(bits) * 0x1p-24F
                                   : std::bit_cast<float>((bits << 13U) + (rebias << 23U));
  return value.bits > 0x7FFFU ? -size : size;
}

inline float to_float(BFloat16 value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16U);
}

/// The nearest value, ties to even.
inline Float16 to_float16(double value) {
  const double size = std::abs(value);
  int bits = std::isnan(value) ? 0x7E00 : 0x7C00;
  if (size < 65520) {
    // A significand that rounds up to 2,048 carries into the exponent.
    const int exponent = std::ilogb(std::max(size, 0x1p-14));
    bits =
        (exponent + 14) * 1024 + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  }
  return {static_cast<std::uint16_t>(bits + (std::signbit(value) ? 0x8000 : 0))};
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
