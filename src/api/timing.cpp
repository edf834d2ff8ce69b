#include "api/timing.hpp"

#include <algorithm>

#include "api/blocking.hpp"
#include "core/fail.hpp"
#include "gpu/timestamps.hpp"
#include "runtime/calls.hpp"

namespace wgk::api {
namespace {

using runtime::Access;

void check_timeable(Locked& device, const runtime::PreparedState& call) {
  if (call.context.get() != &*device) {
    fail(ErrorCode::invalid_argument, "calls that are timed together must be of one device");
  }
  if (!device->info.features.contains("timestamp-query")) {
    fail(ErrorCode::unsupported, "timing needs the feature timestamp-query, which {} lacks",
         device->info.name);
  }
  device.wait(device->queue.flush());
  device->queue.check_runnable(*call.work);
}

std::vector<double> time_intervals(Locked& device, std::span<const gpu::Interval> intervals) {
  for (const gpu::Interval& interval : intervals) {
    device->statistics.dispatches += interval.dispatches.size() * interval.repetitions;
  }
  return device.wait(gpu::time_intervals(device->handle(), device->queue, intervals));
}

}  // namespace

std::vector<double> time_batches(std::span<const Batch> batches) {
  if (batches.empty()) {
    return {};
  }
  Locked device(*Access::state(batches.front().call).context);
  std::vector<gpu::Interval> intervals;
  for (const Batch& batch : batches) {
    const runtime::PreparedState& call = Access::state(batch.call);
    check_timeable(device, call);
    intervals.push_back({call.work->dispatches, std::max<std::size_t>(batch.repetitions, 1)});
  }
  return time_intervals(device, intervals);
}

std::vector<PassTime> time_passes(const PreparedCall& call, std::size_t repetitions) {
  const runtime::PreparedState& state = Access::state(call);
  Locked device(*state.context);
  check_timeable(device, state);
  const std::vector<gpu::Dispatch>& dispatches = state.work->dispatches;
  std::vector<gpu::Interval> intervals;
  for (std::size_t run = 0; run < std::max<std::size_t>(repetitions, 1); ++run) {
    for (const gpu::Dispatch& dispatch : dispatches) {
      intervals.push_back({.dispatches = {&dispatch, 1}});
    }
  }
  const std::vector<double> seconds = time_intervals(device, intervals);

  std::vector<PassTime> times;
  for (std::size_t index = 0; index < dispatches.size(); ++index) {
    std::vector<double> samples;
    for (std::size_t at = index; at < seconds.size(); at += dispatches.size()) {
      samples.push_back(seconds[at]);
    }
    std::ranges::sort(samples);
    times.push_back({state.dispatch_names[index], samples[samples.size() / 2]});
  }
  return times;
}

}  // namespace wgk::api
