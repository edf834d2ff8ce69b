#pragma once

#include <cstddef>
#include <functional>

namespace wgk {

/// Calls `job` once for each number under `count`, perhaps side by side, and returns when all have
/// ended. It then throws the exception of the lowest number that threw.
using ForEach = std::function<void(std::size_t count, const std::function<void(std::size_t)>& job)>;

inline void one_by_one(std::size_t count, const std::function<void(std::size_t)>& job) {
  for (std::size_t index = 0; index < count; ++index) {
    job(index);
  }
}

}  // namespace wgk
