#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace wgk {

struct DeviceOptions {
  /// Part of an adapter's name, in any letter case. Empty takes the best adapter.
  std::string adapter = {};
  /// WebGPU's default limits in place of the adapter's.
  bool default_limits = false;
  /// Limits to lower, by their WebGPU names.
  std::map<std::string, std::uint64_t, std::less<>> limits = {};
  /// Features to go without: "subgroups", "shader-f16", "timestamp-query".
  std::vector<std::string> without = {};
  /// Drops the note on standard error that the adapter is a software one.
  bool quiet = false;
  /// The most that the device keeps for reuse: idle buffers, pipelines, plans and bind groups.
  std::uint64_t cache_bytes = std::uint64_t{768} << 20U;
};

/// Counts since the device was opened, and the bytes in wgk's own buffers now.
struct Statistics {
  std::uint64_t plans_made = 0;
  std::uint64_t pipelines_compiled = 0;
  std::uint64_t buffers_created = 0;
  std::uint64_t dispatches = 0;
  std::uint64_t submits = 0;
  std::uint64_t live_bytes = 0;
  std::uint64_t pooled_bytes = 0;
  /// All that counts against `DeviceOptions::cache_bytes`. What the driver holds is estimated.
  std::uint64_t cached_bytes = 0;
};

}  // namespace wgk
