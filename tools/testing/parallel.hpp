#pragma once

#include <cstddef>
#include <functional>

namespace wgk::testing {

/// Elements that are worth a task of their own.
inline constexpr std::size_t task_elements = std::size_t{1} << 16U;

constexpr std::size_t ceil_div(std::size_t count, std::size_t step) {
  return (count + step - 1) / step;
}

/// The number of cores, up to the 16 past which memory is the limit.
unsigned core_count();

/// Runs `work(thread)` on `threads` threads, the caller's among them, and rethrows a failure.
void on_threads(unsigned threads, const std::function<void(unsigned thread)>& work);

/// Covers [0, count) with ranges that start at the multiples of `step`, on every core.
void parallel_ranges(std::size_t count, std::size_t step,
                     const std::function<void(std::size_t begin, std::size_t end)>& work);

}  // namespace wgk::testing
