#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "wgk/types.hpp"
#include "wgk/webgpu_handles.hpp"

namespace wgk {

class Device;

namespace runtime {
struct Access;
struct TensorState;
}  // namespace runtime

/// A C++ type that stands for an element type.
template <class T>
concept Element = std::is_same_v<decltype(dtype_of<T>), const DType>;

/// A span, vector or array of elements.
template <class R>
concept ElementRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                       Element<std::ranges::range_value_t<R>>;

/// How elements lie in a GPU buffer. Narrow integers and bool take a 32-bit word each.
enum class Storage {
  plain,      ///< As the element type says.
  as_int32,   ///< int64 held as int32.
  as_uint32,  ///< int64 held as uint32, as indices are.
  packed,     ///< uint8, four a word, lowest byte first.
};

/// A row-major tensor on a device. Copies share the data, and keep the device alive.
class Tensor {
 public:
  /// No tensor: a place to assign to. Any other use throws.
  Tensor() = default;
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// The logical type: int64 for indices.
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] Storage storage() const;
  /// The type in the buffer: uint32 for indices.
  [[nodiscard]] DType storage_dtype() const;
  [[nodiscard]] Device device() const;

  /// The same data under another shape with as many elements.
  [[nodiscard]] Tensor reshape(Shape shape) const;

  /// Submits pending calls, waits, and returns the elements. T must be the logical type.
  template <Element T>
  [[nodiscard]] std::vector<T> read() const {
    const auto count = static_cast<std::size_t>(element_count(shape()));
    // std::vector<bool> has no array of bool to read into.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> elements(count);
    read(dtype_of<T>, std::as_writable_bytes(std::span{elements}));
    if constexpr (std::is_same_v<T, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }
  /// Reads into host memory of exactly the tensor's size, `size_of(dtype)` bytes an element.
  void read(DType dtype, std::span<std::byte> bytes) const;
  [[nodiscard]] HostTensor to_host() const;

  /// Replaces every element, after the calls made so far.
  template <ElementRange R>
  void write(const R& elements) const {
    write(dtype_of<std::ranges::range_value_t<R>>, std::as_bytes(std::span{elements}));
  }
  void write(DType dtype, std::span<const std::byte> bytes) const;
  void write(const HostTensor& host) const;

  /// Borrowed while the tensor lives. wgk never reuses a buffer that it has shown this way.
  /// Call `Device::submit` before submitting work of your own that depends on pending calls.
  [[nodiscard]] WGPUBuffer buffer() const;
  [[nodiscard]] std::uint64_t offset() const;
  /// Bytes in the buffer: a multiple of 4, with room for one element at least.
  [[nodiscard]] std::uint64_t byte_size() const;

 private:
  friend struct runtime::Access;
  explicit Tensor(std::shared_ptr<runtime::TensorState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::TensorState> state_;
};

}  // namespace wgk
