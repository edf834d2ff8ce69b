#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "wgk/tensor.hpp"

// Between elements as the host holds them and as a buffer does.
namespace wgk::gpu {

struct Layout {
  DType dtype = DType::float32;
  Storage storage = Storage::plain;

  bool operator==(const Layout&) const = default;

  /// Throws unless the storage is one for this type.
  void check() const;
  [[nodiscard]] DType storage_dtype() const;
  /// Bytes of one element in a buffer.
  [[nodiscard]] std::size_t element_bytes() const;
  /// A multiple of 4, and at least 4.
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

}  // namespace wgk::gpu
