#pragma once

#include <algorithm>
#include <cstdint>

#include "wgk/device.hpp"

namespace wgk::bench {

/// The least time that a device needs for a call that moves some bytes.
struct Floor {
  double bytes_per_second = 0;  ///< Of a copy, counting what it reads and what it writes.
  double dispatch_seconds = 0;  ///< Of an empty dispatch.

  [[nodiscard]] double seconds(std::uint64_t bytes) const {
    return std::max(static_cast<double>(bytes) / bytes_per_second, dispatch_seconds);
  }
  /// Whether either figure has moved by more than noise does: a sign that the clock has changed.
  [[nodiscard]] bool differs_from(const Floor& other) const;
};

/// Copies `source`, a uint32 tensor of whole vec4s, with that many vec4s for each thread.
/// With none, it is an empty dispatch.
PreparedCall prepare_copy(const Tensor& source, const Tensor& target, int vectors_per_thread);

/// Measures the floor, again and again.
class FloorMeter {
 public:
  /// Finds the fastest form of the copy on this device.
  explicit FloorMeter(const Device& device);

  [[nodiscard]] Floor measure(double batch_seconds) const;
  [[nodiscard]] std::uint64_t copy_bytes() const { return source_.byte_size(); }

 private:
  Tensor source_;
  Tensor target_;
  PreparedCall copy_;
  PreparedCall empty_;
};

}  // namespace wgk::bench
