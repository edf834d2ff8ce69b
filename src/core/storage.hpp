#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wgk/tensor.hpp"

// Between elements as the host holds them and as a buffer does.
namespace wgk {

inline constexpr std::size_t dtype_count = static_cast<std::size_t>(DType::uint16) + 1;

std::vector<std::string> dtype_names();
/// "f32". Two bfloat16 share a "u32".
std::string_view wgsl_element(DType dtype);
/// Bytes of one element. Narrow integers and bool take a word each.
std::uint64_t gpu_bytes(DType dtype);
int onnx_code(DType dtype);
std::optional<DType> from_onnx_code(std::int64_t code);

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct Layout {
  DType dtype = DType::float32;
  Storage storage = Storage::plain;

  bool operator==(const Layout&) const = default;

  /// Throws unless the storage is one for this type.
  void check() const;
  [[nodiscard]] DType storage_dtype() const;
  /// Bytes of one element in a buffer.
  [[nodiscard]] std::size_t element_bytes() const;
  /// Whole words, and room for one element even if there is none, as WebGPU demands.
  [[nodiscard]] std::uint64_t buffer_bytes(const Shape& shape) const;
  /// Whether the host's bytes are the buffer's.
  [[nodiscard]] bool is_direct() const { return element_bytes() == size_of(dtype); }
};

/// "uint32", or "packed uint8".
std::string storage_name(Layout layout);

/// What becomes of an int64 that does not fit in 32 bits.
enum class Overflow { refuse, saturate };

/// One word an element, for a layout that is not direct.
std::vector<std::uint32_t> to_words(Layout layout, std::span<const std::byte> host,
                                    Overflow overflow);
void from_words(Layout layout, std::span<const std::uint32_t> words, std::span<std::byte> host);

}  // namespace wgk
