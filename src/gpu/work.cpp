#include "gpu/work.hpp"

#include "gpu/backend.hpp"
#include "gpu/check.hpp"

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
  Owned<WGPUBindGroup> group;
  throw_if_refused(
      backend::checked(device,
                       [&] { group.reset(wgpuDeviceCreateBindGroup(device, &descriptor)); }),
      "cannot bind the tensors");
  return group;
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
                                std::span<const BufferPtr> alarm_copies, Workgroups workgroups) {
  const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device, nullptr));
  Owned<WGPUComputePassEncoder> pass;
  const auto end_pass = [&] {
    if (const Owned<WGPUComputePassEncoder> open = std::move(pass)) {
      wgpuComputePassEncoderEnd(open.get());
    }
  };
  const auto copy = [&](const Range& from, const Range& to) {
    end_pass();
    wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), from.buffer->handle.get(), from.offset,
                                         to.buffer->handle.get(), to.offset, from.size);
  };
  for (const WorkPtr& work : batch) {
    if (work->is_copy) {
      copy(work->reads.front(), work->writes.front());
    } else if (!work->dispatches.empty()) {
      if (!pass) {
        pass.reset(wgpuCommandEncoderBeginComputePass(encoder.get(), nullptr));
      }
      record(work->dispatches, pass.get(), workgroups);
    }
    if (work->alarm && !alarm_copies.empty()) {
      const BufferPtr& words = work->alarm->buffer;
      copy({words, 0, words->size}, {alarm_copies.front()});
      wgpuCommandEncoderClearBuffer(encoder.get(), words->handle.get(), 0, words->size);
      alarm_copies = alarm_copies.subspan(1);
    }
  }
  end_pass();
  return Owned<WGPUCommandBuffer>(wgpuCommandEncoderFinish(encoder.get(), nullptr));
}

}  // namespace wgk::gpu
