#include "bench/timer.hpp"

#include <algorithm>
#include <cmath>

#include "api/timing.hpp"

namespace wgk::bench {
namespace {

constexpr std::size_t batches = 5;
constexpr std::size_t batches_of_slow_calls = 3;
/// The host takes about as long to encode a short dispatch as the GPU to run it, and the GPU waits.
constexpr double most_dispatches_in_batch = 1000;
/// A timestamp's resolution can make a short call take no time at all.
constexpr double shortest_seconds = 1e-9;

double time_once(const PreparedCall& call) {
  const api::Batch batch{call, 1};
  return std::max(api::time_batches({&batch, 1}).front(), shortest_seconds);
}

}  // namespace

double time_call(const PreparedCall& call, double batch_seconds, double give_up_seconds) {
  // The first call finds cold caches, and some drivers finish compiling in it.
  time_once(call);
  const double estimate = time_once(call);
  if (estimate > give_up_seconds) {
    return estimate;
  }
  const double most =
      most_dispatches_in_batch / std::max(1.0, static_cast<double>(call.dispatch_count()));
  const auto repetitions =
      static_cast<std::size_t>(std::max(1.0, std::min(batch_seconds / estimate, most)));
  const bool slow = estimate > batch_seconds;
  std::vector<double> times = api::time_batches(
      std::vector<api::Batch>(slow ? batches_of_slow_calls : batches + 1, {call, repetitions}));
  if (!slow) {
    times.erase(times.begin());
  }
  return std::max(median(std::move(times)), shortest_seconds);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double geometric_mean(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) {
    sum += std::log(value);
  }
  return std::exp(sum / static_cast<double>(values.size()));
}

}  // namespace wgk::bench
