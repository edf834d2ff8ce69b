#include "bench/rig.hpp"

#include <algorithm>
#include <future>

#include "plan/planner.hpp"
#include "wgk/error.hpp"

namespace wgk::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double floor_batch_seconds = 0.002;
constexpr std::size_t pass_repetitions = 9;
constexpr std::uint64_t input_cache_bytes = std::uint64_t{1} << 30U;

/// A job's host side: its data, or why it does not run.
struct Staged {
  std::optional<std::string> skip;
  HostData host;
};

Staged stage(const plan::Planner& planner, const Job& job, const std::string& variant,
             InputCache& cache, bool check) {
  if (auto reason = testing::reason_to_skip(planner, job.spec)) {
    return {.skip = std::move(reason)};
  }
  // This also refuses an illegal request before any data is made for it.
  const auto accepting = planner.accepting_variants(testing::request_for(planner, job.spec));
  if (!variant.empty() && std::ranges::find(accepting, variant) == accepting.end()) {
    return {.skip = variant + " does not accept it"};
  }
  return {.host = make_host_data(planner, job, cache, check)};
}

}  // namespace

Rig::Rig(RigOptions options)
    : options_(std::move(options)),
      device_(options_.device),
      meter_(device_),
      cache_(device_, input_cache_bytes) {
  const bool is_gpu = !device_.info().is_software;
  if (options_.ballast && is_gpu) {
    ballast_ = std::make_unique<Ballast>(options_.device);
  }
  const Ballast::Pause pause(ballast_.get());
  // Long batches bring a GPU that was idle up to its full clock.
  constexpr double waking_batch_seconds = 0.035;
  floor_ = meter_.measure(is_gpu ? waking_batch_seconds : floor_batch_seconds);
  recent_floor_ = floor_;
  floor_measured_ = Clock::now();
}

const Floor& Rig::recent_floor() {
  if (Clock::now() - floor_measured_ > std::chrono::seconds(1)) {
    const Ballast::Pause pause(ballast_.get());
    recent_floor_ = meter_.measure(floor_batch_seconds);
    floor_measured_ = Clock::now();
  }
  return recent_floor_;
}

double Rig::time(const PreparedCall& call, double give_up_seconds) {
  // Uploads and clears end under ballast.
  device_.wait();
  const Ballast::Pause pause(ballast_.get());
  return time_call(call, options_.batch_seconds, give_up_seconds);
}

std::vector<api::PassTime> Rig::time_passes(const PreparedCall& call) {
  const Ballast::Pause pause(ballast_.get());
  return api::time_passes(call, pass_repetitions);
}

void Rig::run(const Kernel& kernel, std::span<const Job> jobs, const std::string& variant,
              const JobHandlers& handlers) {
  // On a software adapter, work on the host would slow the calls being timed.
  const auto policy = device_.info().is_software ? std::launch::deferred : std::launch::async;
  const auto start = [&](std::size_t index) {
    return index < jobs.size() ? std::async(policy, stage, std::cref(api::planner_of(kernel)),
                                            std::cref(jobs[index]), std::cref(variant),
                                            std::ref(cache_), options_.check)
                               : std::future<Staged>();
  };
  std::future<Staged> next = start(0);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    next.wait();
    std::future<Staged> current = std::exchange(next, start(i + 1));
    try {
      Staged staged = current.get();
      if (staged.skip) {
        handlers.skipped(jobs[i], *staged.skip);
        continue;
      }
      Workload workload(device_, kernel, jobs[i], std::move(staged.host), cache_);
      handlers.ready(jobs[i], workload);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::device_lost) {
        throw;
      }
      const bool too_large = error.code() == ErrorCode::out_of_memory;
      (too_large ? handlers.skipped : handlers.failed)(jobs[i], error.what());
    }
  }
}

}  // namespace wgk::bench
