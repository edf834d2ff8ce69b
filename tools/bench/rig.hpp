#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/timing.hpp"
#include "bench/ballast.hpp"
#include "bench/floor.hpp"
#include "bench/timer.hpp"
#include "bench/workload.hpp"

namespace wgk::bench {

struct RigOptions {
  DeviceOptions device;
  double batch_seconds = 0.005;
  bool check = true;
  bool ballast = true;  ///< A software adapter never has any, since it shares the host's cores.
};

/// What `Rig::run` does with each job. Exactly one is called.
struct JobHandlers {
  std::function<void(const Job&, Workload&)> ready;
  std::function<void(const Job&, const std::string& reason)> skipped;
  /// The job is refused, or `ready` has thrown a `wgk::Error`.
  std::function<void(const Job&, const std::string& message)> failed;
};

/// A device set up for measuring.
class Rig {
 public:
  /// Opens the device and measures its floor.
  explicit Rig(RigOptions options);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Floor& floor() const { return floor_; }
  [[nodiscard]] std::uint64_t copy_bytes() const { return meter_.copy_bytes(); }
  /// The floor now, measured again if it has not been for a second.
  const Floor& recent_floor();

  double time(const PreparedCall& call, double give_up_seconds = never);
  std::vector<api::PassTime> time_passes(const PreparedCall& call);

  /// Takes the jobs in order, making the next one's data and reference while one is handled.
  /// With a `variant`, jobs that it does not accept are skipped.
  void run(const Kernel& kernel, std::span<const Job> jobs, const std::string& variant,
           const JobHandlers& handlers);

 private:
  RigOptions options_;
  Device device_;
  FloorMeter meter_;
  Floor floor_;
  Floor recent_floor_;
  std::chrono::steady_clock::time_point floor_measured_;
  InputCache cache_;
  std::unique_ptr<Ballast> ballast_;
};

}  // namespace wgk::bench
