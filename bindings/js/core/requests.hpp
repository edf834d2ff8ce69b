#pragma once

#include <any>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/json.hpp"
#include "host.hpp"
#include "runtime/tensors.hpp"

// JavaScript asks in JSON, and holds what it is given by number. It runs one request at a time on
// each device, which stands for the context's mutex.
namespace wgk::web {

using runtime::ContextPtr;

/// What JavaScript holds.
std::map<std::uint64_t, std::any>& handles();

Json give(std::any value);

template <class T>
T held(const Json& handle) {
  const auto found = handles().find(handle.get<std::uint64_t>());
  if (found == handles().end()) {
    fail(ErrorCode::invalid_argument, "a tensor, session or model is used after its release");
  }
  return std::any_cast<T>(found->second);
}

inline Object object_of(const Json& number) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed.
  return reinterpret_cast<Object>(number.get<std::uintptr_t>());
}
inline Json number_of(Object object) { return reinterpret_cast<std::uintptr_t>(object); }

/// Each is {handle}, or has `dtype` and `shape`, with `bytes`, a `buffer` and an `offset`, or
/// neither.
Task<Tensors> take_tensors(ContextPtr context, const Json& described);
/// Submits what is pending, and throws if the device refuses what writes these.
Task<> settle(ContextPtr context, const Tensors& tensors);
/// Submits what is pending. Those that `stays` names stay on the device, and the rest are read.
Task<Json> give_tensors(ContextPtr context, Tensors tensors, const Json& stays);

/// A tensor's bytes in JavaScript's memory.
class HostArray {
 public:
  HostArray(DType dtype, Shape shape);

  /// Drops what lies past the end, which is a buffer's padding.
  void write(std::uint64_t at, std::span<const std::byte> piece) const;
  /// Its description, whose reader releases the array.
  [[nodiscard]] Json hand_over() const;

 private:
  DType dtype_;
  Shape shape_;
  std::uint64_t size_;
  Held array_;
};

Task<Json> answer(Json request);

}  // namespace wgk::web
