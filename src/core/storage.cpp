#include "core/storage.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <limits>

#include "core/fail.hpp"

namespace wgk {
namespace {

template <class T, class Convert>
std::vector<std::uint32_t> convert_each(std::span<const std::byte> host, Convert convert) {
  std::vector<std::uint32_t> words(host.size() / sizeof(T));
  for (std::size_t index = 0; index < words.size(); ++index) {
    T element;
    std::memcpy(&element, &host[index * sizeof(T)], sizeof(T));
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number, and keeps its sign.
    words[index] = static_cast<std::uint32_t>(convert(element));
  }
  return words;
}

template <class Word>
std::vector<std::uint32_t> narrow(std::span<const std::byte> host, Overflow overflow) {
  return convert_each<std::int64_t>(host, [overflow](std::int64_t element) {
    const auto clamped = std::clamp<std::int64_t>(element, std::numeric_limits<Word>::min(),
                                                  std::numeric_limits<Word>::max());
    if (clamped != element && overflow == Overflow::refuse) {
      fail(ErrorCode::invalid_argument, "the int64 {} does not fit in its storage, {}", element,
           to_string(dtype_of<Word>));
    }
    return clamped;
  });
}

template <class Word, class T>
void store_each(std::span<const std::uint32_t> words, std::span<std::byte> host) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const auto element = static_cast<T>(static_cast<Word>(words[index]));
    std::memcpy(&host[index * sizeof(T)], &element, sizeof(T));
  }
}

}  // namespace

void Layout::check() const {
  if (storage == Storage::plain) {
    return;
  }
  const DType needed = storage == Storage::packed ? DType::uint8 : DType::int64;
  if (dtype != needed) {
    fail(ErrorCode::invalid_argument, "only {} can be stored as {}, not {}", to_string(needed),
         storage_name(Layout{needed, storage}), to_string(dtype));
  }
}

DType Layout::storage_dtype() const {
  switch (storage) {
    case Storage::as_int32:
      return DType::int32;
    case Storage::as_uint32:
      return DType::uint32;
    default:
      return dtype;
  }
}

std::size_t Layout::element_bytes() const {
  return storage == Storage::packed ? 1 : gpu_bytes(storage_dtype());
}

std::uint64_t Layout::buffer_bytes(const Shape& shape) const {
  const auto count = static_cast<std::uint64_t>(element_count(shape));
  return round_up(std::max<std::uint64_t>(count, 1) * element_bytes(), 4);
}

std::string storage_name(Layout layout) {
  return fmt::format("{}{}", layout.storage == Storage::packed ? "packed " : "",
                     to_string(layout.storage_dtype()));
}

std::vector<std::uint32_t> to_words(Layout layout, std::span<const std::byte> host,
                                    Overflow overflow) {
  switch (layout.storage_dtype()) {
    case DType::int32:
      return narrow<std::int32_t>(host, overflow);
    case DType::uint32:
      return narrow<std::uint32_t>(host, overflow);
    case DType::int16:
      return convert_each<std::int16_t>(host, std::identity{});
    case DType::uint16:
      return convert_each<std::uint16_t>(host, std::identity{});
    case DType::int8:
      return convert_each<std::int8_t>(host, std::identity{});
    case DType::boolean:
      return convert_each<std::uint8_t>(host, [](std::uint8_t flag) { return flag != 0; });
    default:
      return convert_each<std::uint8_t>(host, std::identity{});
  }
}

void from_words(Layout layout, std::span<const std::uint32_t> words, std::span<std::byte> host) {
  switch (layout.storage_dtype()) {
    case DType::int32:
      return store_each<std::int32_t, std::int64_t>(words, host);
    case DType::uint32:
      return store_each<std::uint32_t, std::int64_t>(words, host);
    case DType::int16:
    case DType::uint16:
      return store_each<std::uint32_t, std::uint16_t>(words, host);
    case DType::boolean:
      return store_each<bool, std::uint8_t>(words, host);
    default:
      return store_each<std::uint32_t, std::uint8_t>(words, host);
  }
}

}  // namespace wgk
