#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/internal.hpp"
#include "bench/input_cache.hpp"
#include "testing/cases.hpp"

namespace wgk::bench {

/// A case to time. Tensors from `given` stand in for the recipes of those inputs. They are read
/// only once the device has accepted their sizes.
struct Job {
  testing::Case spec;
  testing::TensorReaders given;
};

/// What the host works out for a job, which it can do while another job is timed.
struct HostData {
  testing::HostTensors inputs;
  testing::Expectation expectation;
};

/// Without `check` there is no expectation, nor the inputs that the cache serves.
HostData make_host_data(const plan::Planner& planner, const Job& job, InputCache& cache,
                        bool check);

/// A job's inputs on the device, to be called with any variant and tunables.
class Workload {
 public:
  Workload(const Device& device, const Kernel& kernel, const Job& job, HostData host,
           InputCache& cache);

  [[nodiscard]] const plan::Planner& planner() const { return api::planner_of(kernel_); }
  /// The choice's tunables override the case's.
  [[nodiscard]] plan::Request request(const api::Choice& choice) const;
  /// Every input read once and every output written once, as they are stored.
  [[nodiscard]] std::uint64_t bytes() const;
  /// Floating-point operations in a call, if the manifest has a top-level derive `flops`.
  [[nodiscard]] std::optional<double> flops() const;

  /// Later calls write into outputs that hold no earlier call's results.
  void renew_outputs();
  [[nodiscard]] PreparedCall prepare(const api::Choice& choice) const;

  [[nodiscard]] bool can_check() const { return !host_.expectation.outputs.empty(); }
  /// What is wrong with the outputs that the call has written, if anything.
  [[nodiscard]] std::optional<std::string> mismatch(const PreparedCall& call) const;
  /// Expects what this call has written, of the outputs for which there is no reference.
  void trust(const PreparedCall& call);

 private:
  [[nodiscard]] testing::HostTensors results(const PreparedCall& call) const;

  Kernel kernel_;
  Device device_;
  plan::Request request_;
  std::vector<plan::Port> ports_;
  HostData host_;
  Tensors inputs_;
  Tensors outputs_;
};

}  // namespace wgk::bench
