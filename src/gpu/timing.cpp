#include "gpu/timing.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/bound_call.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

// A query set holds 4,096 timestamps.
constexpr std::size_t max_intervals = 2048;

/// What one timed compute pass holds.
struct Interval {
  std::span<const Dispatch> dispatches;
  std::size_t repetitions = 1;
};

void check_timeable(Context& context, const PreparedState& call) {
  if (call.context.get() != &context) {
    fail(ErrorCode::invalid_argument, "calls that are timed together must be of one device");
  }
  if (!context.info.features.contains("timestamp-query")) {
    fail(ErrorCode::unsupported, "timing needs the feature timestamp-query, which {} lacks",
         context.info.name);
  }
  context.queue.flush();
  context.queue.check_runnable(*call.work());
}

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

// Two timestamps an interval.
std::vector<std::uint64_t> run_timed(Context& context, std::span<const Interval> intervals) {
  WGPUDevice device = context.device.get();
  const auto count = static_cast<std::uint32_t>(2 * intervals.size());
  std::vector<std::uint64_t> ticks(count);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span{ticks});
  const Range resolved{
      create_buffer(device, bytes.size(), WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc),
      0, bytes.size()};

  ErrorScope scope(device);
  const WGPUQuerySetDescriptor descriptor{.type = WGPUQueryType_Timestamp, .count = count};
  const Owned<WGPUQuerySet> queries(wgpuDeviceCreateQuerySet(device, &descriptor));
  std::vector<Owned<WGPUCommandBuffer>> commands;
  for (std::uint32_t first = 0; first < count; first += 2) {
    commands.push_back(
        encode_timed(device, intervals[first / 2], {queries.get(), first, first + 1}));
  }
  const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device, nullptr));
  wgpuCommandEncoderResolveQuerySet(encoder.get(), queries.get(), 0, count,
                                    resolved.buffer->handle.get(), 0);
  commands.emplace_back(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  scope.check("the device refused the timed commands");

  std::vector<WGPUCommandBuffer> handles(commands.size());
  std::ranges::transform(commands, handles.begin(), &Owned<WGPUCommandBuffer>::get);
  context.queue.submit(handles);
  context.queue.read(resolved, bytes);
  return ticks;
}

// Seconds for one repetition of each interval.
std::vector<double> time_intervals(Context& context, std::span<const Interval> intervals) {
  const double tick = native::seconds_per_timestamp_tick(context.queue.handle());
  std::vector<double> seconds;
  for (std::size_t first = 0; first < intervals.size(); first += max_intervals) {
    const auto part = intervals.subspan(first, std::min(max_intervals, intervals.size() - first));
    const std::vector<std::uint64_t> ticks = run_timed(context, part);
    for (std::size_t index = 0; index < part.size(); ++index) {
      const std::uint64_t begin = ticks[2 * index];
      const std::uint64_t end = std::max(begin, ticks[2 * index + 1]);
      seconds.push_back(static_cast<double>(end - begin) * tick /
                        static_cast<double>(part[index].repetitions));
      context.statistics.dispatches += part[index].dispatches.size() * part[index].repetitions;
    }
  }
  return seconds;
}

}  // namespace

std::vector<double> time_batches(std::span<const Batch> batches) {
  if (batches.empty()) {
    return {};
  }
  Context& context = *Access::state(batches.front().call).context;
  const auto lock = context.lock();
  std::vector<Interval> intervals;
  for (const Batch& batch : batches) {
    const PreparedState& call = Access::state(batch.call);
    check_timeable(context, call);
    intervals.push_back({call.work()->dispatches, std::max<std::size_t>(batch.repetitions, 1)});
  }
  return time_intervals(context, intervals);
}

std::vector<PassTime> time_passes(const PreparedCall& call, std::size_t repetitions) {
  const PreparedState& state = Access::state(call);
  const auto lock = state.context->lock();
  check_timeable(*state.context, state);
  const std::vector<Dispatch>& dispatches = state.work()->dispatches;
  std::vector<Interval> intervals;
  for (std::size_t run = 0; run < std::max<std::size_t>(repetitions, 1); ++run) {
    for (const Dispatch& dispatch : dispatches) {
      intervals.push_back({.dispatches = {&dispatch, 1}});
    }
  }
  const std::vector<double> seconds = time_intervals(*state.context, intervals);

  std::vector<PassTime> times;
  for (std::size_t index = 0; index < dispatches.size(); ++index) {
    std::vector<double> samples;
    for (std::size_t at = index; at < seconds.size(); at += dispatches.size()) {
      samples.push_back(seconds[at]);
    }
    std::ranges::sort(samples);
    times.push_back({state.call.program->steps[dispatches[index].step].pass->name,
                     samples[samples.size() / 2]});
  }
  return times;
}

}  // namespace wgk::gpu
