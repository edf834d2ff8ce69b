#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>

namespace wgk {

/// Runs jobs that do not depend on each other: one by one, unless a platform has threads to lend.
class Parallel {
 public:
  using Job = std::function<void(std::size_t)>;

  Parallel() = default;
  Parallel(const Parallel&) = delete;
  Parallel& operator=(const Parallel&) = delete;
  virtual ~Parallel() = default;

  /// Says that jobs are about to come, since waking a thread can take longer than they do.
  virtual void expect_jobs() {}

  /// Calls `job` for each number under `count`. It throws the exception of the lowest that threw.
  virtual void for_each(std::size_t count, const Job& job) {
    for (std::size_t index = 0; index < count; ++index) {
      job(index);
    }
  }

  /// One thread copies a quarter as fast as a GPU's bus. The quarters lie far apart, or in new
  /// memory all threads would wait for the same large page.
  void copy(std::span<const std::byte> from, std::byte* to) {
    const std::size_t share = std::max(least_share, (from.size() + 3) / 4);
    for_each((from.size() + share - 1) / share, [&](std::size_t part) {
      const std::size_t first = part * share;
      std::copy_n(&from[first], std::min(share, from.size() - first), to + first);
    });
  }

  /// Has the system supply the pages of memory that is about to be overwritten. That takes longer
  /// than the copy, and threads slow each other unless they work on different huge pages.
  void fault_in(std::span<std::byte> memory) {
    constexpr std::size_t page = 4096;
    constexpr std::size_t share = std::size_t{8} << 20U;
    for_each(memory.size() / share, [&](std::size_t part) {
      for (std::size_t at = part * share; at < (part + 1) * share; at += page) {
        memory[at] = {};
      }
    });
  }

  static constexpr std::size_t least_share = std::size_t{1} << 18U;
};

}  // namespace wgk
