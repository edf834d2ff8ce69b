#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "support.hpp"
#include "wgk/wgk.hpp"

// Sanitizers bring an allocator of their own, which tests can neither replace nor measure.
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define WGK_SANITIZED
#endif
#endif

namespace wgk::test {

using Floats = std::vector<float>;
using Words = std::vector<std::uint32_t>;
using Longs = std::vector<std::int64_t>;

inline constexpr ErrorCode invalid = ErrorCode::invalid_argument;

inline Device new_device(DeviceOptions options = {}) {
  options.quiet = true;
  return Device(options);
}

/// A package of tests/gpu/packages.
inline Kernel toy(const Device& gpu, const std::string& folder) {
  return gpu.load(WGK_SOURCE_DIR "/tests/gpu/packages/" + folder);
}

template <class T>
Tensor upload_row(const Device& gpu, const std::vector<T>& elements) {
  return gpu.upload(elements, {static_cast<std::int64_t>(elements.size())});
}

/// Checks that `action` throws `code`, with a message that holds each of `parts`.
inline void check_throws(ErrorCode code, std::initializer_list<std::string_view> parts,
                         const std::function<void()>& action) {
  const std::string message = failure(code, action).c_str();
  for (const std::string_view part : parts) {
    CHECK_MESSAGE(message.find(part) != std::string::npos, message, " lacks ", std::string(part));
  }
}

inline void check_still_works(const Device& gpu) {
  const Tensor y = toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{70, 80})}}}).at("y");
  CHECK(y.read<float>() == Floats{71, 81});
  CHECK_NOTHROW(gpu.wait());
}

}  // namespace wgk::test
