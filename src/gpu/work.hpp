#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/buffer.hpp"
#include "gpu/shader.hpp"

namespace wgk::gpu {

struct Dispatch {
  PipelinePtr pipeline;
  std::shared_ptr<WGPUBindGroupImpl> bindings;
  std::array<std::uint32_t, 3> workgroups{};
  std::size_t step = 0;  ///< Which of its program's steps it runs.
};

/// Words that shaders set on meeting bad data. Each is looked at, and cleared, after their work.
struct Alarm {
  static constexpr std::uint64_t spacing = 256;

  BufferPtr buffer;
  std::vector<std::string> messages;  ///< One a word.

  [[nodiscard]] Range word(std::size_t index) const { return {buffer, index * spacing, 4}; }
};

/// What one call adds to the queue. It runs or fails as a whole.
struct Work {
  std::string name;
  std::vector<Dispatch> dispatches;
  std::vector<Range> reads;
  std::vector<Range> writes;
  std::shared_ptr<const Alarm> alarm;
  /// In place of dispatches, copies the one range that it reads to the one that it writes.
  bool is_copy = false;
};

using WorkPtr = std::shared_ptr<const Work>;

/// `ranges` are in the order of the bindings.
Owned<WGPUBindGroup> create_bind_group(WGPUDevice device, const Pipeline& pipeline,
                                       std::span<const Range> ranges);

/// With `none`, the device checks each dispatch and runs nothing.
enum class Workgroups { all, none };

void record(std::span<const Dispatch> dispatches, WGPUComputePassEncoder pass,
            Workgroups workgroups = Workgroups::all);
/// Neighbouring dispatches share a compute pass. The batch's alarms are copied to `alarm_copies` in
/// turn, if there are any. Errors go to the device.
Owned<WGPUCommandBuffer> encode(WGPUDevice device, std::span<const WorkPtr> batch,
                                std::span<const BufferPtr> alarm_copies,
                                Workgroups workgroups = Workgroups::all);

}  // namespace wgk::gpu
