#include "gpu/timestamps.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/check.hpp"

namespace wgk::gpu {
namespace {

// A query set holds 4,096 timestamps.
constexpr std::size_t max_intervals = 2048;

Owned<WGPUCommandBuffer> encode_timed(WGPUDevice device, const Interval& interval,
                                      const WGPUComputePassTimestampWrites& timestamps) {
  const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device, nullptr));
  const WGPUComputePassDescriptor descriptor{.timestampWrites = &timestamps};
  const Owned<WGPUComputePassEncoder> pass(
      wgpuCommandEncoderBeginComputePass(encoder.get(), &descriptor));
  for (std::size_t repetition = 0; repetition < interval.repetitions; ++repetition) {
    record(interval.dispatches, pass.get());
  }
  wgpuComputePassEncoderEnd(pass.get());
  return Owned<WGPUCommandBuffer>(wgpuCommandEncoderFinish(encoder.get(), nullptr));
}

// Gives the buffer that will hold two timestamps an interval.
Range submit_timed(WGPUDevice device, Queue& queue, std::span<const Interval> intervals) {
  const auto count = static_cast<std::uint32_t>(2 * intervals.size());
  const std::uint64_t bytes = count * sizeof(std::uint64_t);
  Range resolved{
      create_buffer(device, bytes, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc), 0,
      bytes};
  Owned<WGPUQuerySet> queries;
  std::vector<Owned<WGPUCommandBuffer>> commands(intervals.size() + 1);
  const Signal answer = backend::checked(device, [&] {
    const WGPUQuerySetDescriptor descriptor{.type = WGPUQueryType_Timestamp, .count = count};
    queries.reset(wgpuDeviceCreateQuerySet(device, &descriptor));
    for (std::uint32_t first = 0; first < count; first += 2) {
      commands[first / 2] =
          encode_timed(device, intervals[first / 2], {queries.get(), first, first + 1});
    }
    const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device, nullptr));
    wgpuCommandEncoderResolveQuerySet(encoder.get(), queries.get(), 0, count,
                                      resolved.buffer->handle.get(), 0);
    commands.back().reset(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  });
  throw_if_refused(answer, "the device refused the timed commands");
  std::vector<WGPUCommandBuffer> handles(commands.size());
  std::ranges::transform(commands, handles.begin(), &Owned<WGPUCommandBuffer>::get);
  queue.submit(handles);
  return resolved;
}

}  // namespace

Task<std::vector<double>> time_intervals(WGPUDevice device, Queue& queue,
                                         std::span<const Interval> intervals) {
  const double tick = backend::seconds_per_timestamp_tick(queue.handle());
  std::vector<double> seconds;
  for (std::size_t first = 0; first < intervals.size(); first += max_intervals) {
    const auto part = intervals.subspan(first, std::min(max_intervals, intervals.size() - first));
    std::vector<std::uint64_t> ticks(2 * part.size());
    const Queue::Sink keep = [&](std::uint64_t at, std::span<const std::byte> piece) {
      std::memcpy(&ticks[at / sizeof ticks[0]], piece.data(), piece.size());
    };
    co_await queue.read(submit_timed(device, queue, part), keep);
    for (std::size_t index = 0; index < part.size(); ++index) {
      const std::uint64_t begin = ticks[2 * index];
      const std::uint64_t end = std::max(begin, ticks[2 * index + 1]);
      seconds.push_back(static_cast<double>(end - begin) * tick /
                        static_cast<double>(part[index].repetitions));
    }
  }
  co_return seconds;
}

}  // namespace wgk::gpu
