#include "gpu/work.hpp"

#include "gpu/error_scope.hpp"

namespace wgk::gpu {

Owned<WGPUBindGroup> create_bind_group(WGPUDevice device, const Pipeline& pipeline,
                                       std::span<const Range> ranges) {
  std::vector<WGPUBindGroupEntry> entries;
  entries.reserve(ranges.size());
  for (const Range& range : ranges) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .buffer = range.buffer->handle.get(),
                       .offset = range.offset,
                       .size = range.size});
  }
  const WGPUBindGroupDescriptor descriptor{
      .layout = pipeline.layout.get(), .entryCount = entries.size(), .entries = entries.data()};
  return Owned<WGPUBindGroup>(wgpuDeviceCreateBindGroup(device, &descriptor));
}

void record(std::span<const Dispatch> dispatches, WGPUComputePassEncoder pass,
            Workgroups workgroups) {
  for (const Dispatch& dispatch : dispatches) {
    const auto [x, y, z] = dispatch.workgroups;
    wgpuComputePassEncoderSetPipeline(pass, dispatch.pipeline->handle.get());
    wgpuComputePassEncoderSetBindGroup(pass, 0, dispatch.bindings.get(), 0, nullptr);
    wgpuComputePassEncoderDispatchWorkgroups(pass, workgroups == Workgroups::all ? x : 0, y, z);
  }
}

Owned<WGPUCommandBuffer> encode(WGPUDevice device, std::span<const WorkPtr> batch,
                                Workgroups workgroups) {
  ErrorScope scope(device);
  const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device, nullptr));
  for (auto work = batch.begin(); work != batch.end();) {
    if ((*work)->is_copy) {
      const Range& from = (*work)->reads.front();
      const Range& to = (*work)->writes.front();
      wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), from.buffer->handle.get(), from.offset,
                                           to.buffer->handle.get(), to.offset, from.size);
      ++work;
      continue;
    }
    const Owned<WGPUComputePassEncoder> pass(
        wgpuCommandEncoderBeginComputePass(encoder.get(), nullptr));
    for (; work != batch.end() && !(*work)->is_copy; ++work) {
      record((*work)->dispatches, pass.get(), workgroups);
    }
    wgpuComputePassEncoderEnd(pass.get());
  }
  Owned<WGPUCommandBuffer> commands(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  scope.check("the device refused the commands");
  return commands;
}

}  // namespace wgk::gpu
