#pragma once

#include <cstdint>

namespace wgk::runtime {

/// How `DeviceOptions::cache_bytes` is shared out. Each cache has a share of its own, so that a
/// stream of cheap entries, such as plans, cannot push out the costly ones.
struct Budget {
  explicit Budget(std::uint64_t bytes)
      : buffers(bytes / 3 * 2),
        pipelines(bytes / 4),
        plans(bytes / 24),
        bind_groups(bytes / 192),
        recordings(bytes / 8) {}

  std::uint64_t buffers;
  std::uint64_t pipelines;
  std::uint64_t plans;
  std::uint64_t bind_groups;
  std::uint64_t recordings;  ///< For each model, beyond the rest, and freed with it.
};

}  // namespace wgk::runtime
