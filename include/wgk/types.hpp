#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wgk {

/// Element types. New ones are only ever appended.
enum class DType {
  float32,
  float16,
  bfloat16,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint32,
  uint64,
  boolean,
  uint16,
};

/// The name that manifests use: "float32", "bool".
std::string_view to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);
/// Bytes of one element on the host.
std::size_t size_of(DType dtype);

/// The bits of a 16-bit float, for uploading and reading.
struct Float16 {
  std::uint16_t bits = 0;
};
struct BFloat16 {
  std::uint16_t bits = 0;
};

/// `dtype_of<T>` is the element type that the C++ type T stands for.
template <class T>
inline constexpr std::optional<DType> dtype_of = std::nullopt;
template <>
inline constexpr DType dtype_of<float> = DType::float32;
template <>
inline constexpr DType dtype_of<Float16> = DType::float16;
template <>
inline constexpr DType dtype_of<BFloat16> = DType::bfloat16;
template <>
inline constexpr DType dtype_of<std::int8_t> = DType::int8;
template <>
inline constexpr DType dtype_of<std::int16_t> = DType::int16;
template <>
inline constexpr DType dtype_of<std::int32_t> = DType::int32;
template <>
inline constexpr DType dtype_of<std::int64_t> = DType::int64;
template <>
inline constexpr DType dtype_of<std::uint8_t> = DType::uint8;
template <>
inline constexpr DType dtype_of<std::uint16_t> = DType::uint16;
template <>
inline constexpr DType dtype_of<std::uint32_t> = DType::uint32;
template <>
inline constexpr DType dtype_of<std::uint64_t> = DType::uint64;
template <>
inline constexpr DType dtype_of<bool> = DType::boolean;

/// Dimensions, outermost first. Empty for a scalar.
using Shape = std::vector<std::int64_t>;

/// The product of the dimensions. Throws if one is negative or the product passes 2^53.
std::int64_t element_count(const Shape& shape);
/// "[2, 3]"
std::string to_string(const Shape& shape);

/// A tensor in host memory: row-major, little-endian, `size_of(dtype)` bytes an element.
struct HostTensor {
  DType dtype = DType::float32;
  Shape shape;
  std::vector<std::byte> bytes;
};

}  // namespace wgk
