#pragma once

#include <span>
#include <vector>

#include "gpu/queue.hpp"

namespace wgk::gpu {

/// What one timed compute pass holds.
struct Interval {
  std::span<const Dispatch> dispatches;
  std::size_t repetitions = 1;
};

/// Seconds for one repetition of each interval. Their work must be runnable.
Task<std::vector<double>> time_intervals(WGPUDevice device, Queue& queue,
                                         std::span<const Interval> intervals);

}  // namespace wgk::gpu
