#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/buffer.hpp"

namespace wgk::gpu {

struct Pipeline {
  Owned<WGPUComputePipeline> handle;
  Owned<WGPUBindGroupLayout> layout;
  mutable std::uint64_t last_use = 0;  ///< For its cache, and 0 once that has dropped it.
};

using PipelinePtr = std::shared_ptr<const Pipeline>;

struct Dispatch {
  PipelinePtr pipeline;
  Owned<WGPUBindGroup> bindings;
  std::array<std::uint32_t, 3> workgroups{};
  std::size_t step = 0;  ///< Which of its program's steps it runs.
};

/// What one call adds to the queue. It runs or fails as a whole.
struct Work {
  std::string name;
  std::vector<Dispatch> dispatches;
  std::vector<Range> reads;
  std::vector<Range> writes;
  /// In place of dispatches, copies the one range that it reads to the one that it writes.
  bool is_copy = false;
};

using WorkPtr = std::shared_ptr<const Work>;

/// `ranges` are in the order of the bindings. Errors go to the caller's scope.
Owned<WGPUBindGroup> create_bind_group(WGPUDevice device, const Pipeline& pipeline,
                                       std::span<const Range> ranges);

/// With `none`, the device checks each dispatch and runs nothing.
enum class Workgroups { all, none };

void record(std::span<const Dispatch> dispatches, WGPUComputePassEncoder pass,
            Workgroups workgroups = Workgroups::all);
/// Neighbouring dispatches share a compute pass. Throws if the device refuses a command.
Owned<WGPUCommandBuffer> encode(WGPUDevice device, std::span<const WorkPtr> batch,
                                Workgroups workgroups = Workgroups::all);

}  // namespace wgk::gpu
