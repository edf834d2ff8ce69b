#pragma once

#include <memory>
#include <vector>

#include "plan/planner.hpp"
#include "runtime/tensors.hpp"

namespace wgk::runtime {

class Recording;

/// A plan with its shaders compiled and its uniforms on the device. It lacks only tensors.
struct Program {
  struct Step {
    const plan::Pass* pass = nullptr;
    gpu::PipelinePtr pipeline;
    /// By binding: where a uniform's words are.
    std::vector<Range> uniforms;
  };

  /// Starts the compiles, and returns at once. Needs the context's mutex.
  Program(Context& context, std::shared_ptr<const plan::Plan> its_plan);

  /// Waits for all the compiles, and throws the first failure.
  [[nodiscard]] Task<> compiled() const;
  /// Of host memory, roughly.
  [[nodiscard]] std::size_t bytes() const;

  std::shared_ptr<const plan::Plan> plan;
  std::vector<plan::Pass> clears;  ///< One for each scratch buffer that must start as zeros.
  std::vector<Step> steps;         ///< The clears, then the plan's passes.
  std::vector<bool> writes_port;   ///< By port: whether any pass can write to it.
  std::shared_ptr<const gpu::Alarm> alarm;  ///< For single calls, made at the first.
  bool is_validated = false;                ///< Whether the device has accepted its commands once.
  /// Why a call must be split. Its plan then has only ports, and a recording does the work.
  std::optional<Error> excess;
  std::shared_ptr<Recording> split;
};

/// The programs of one package on one device, by the calls that they serve.
class Programs {
 public:
  Programs(package::PackagePtr package, const DeviceInfo& info);

  /// The one that a device keeps for a package. This and the next two need the context's mutex.
  static std::shared_ptr<Programs> of(Context& context, const package::PackagePtr& package);
  Task<ProgramPtr> get(Context& context, const Call& call);
  /// For a call that must be split, the plan has only ports, and `excess` says why.
  [[nodiscard]] plan::Plan plan_or_split(const plan::Request& request,
                                         std::optional<Error>& excess) const;
  /// As the device's profile chooses.
  [[nodiscard]] plan::Request tuned(const Context& context, plan::Request request) const;

  [[nodiscard]] const package::PackagePtr& package() const { return package_; }
  [[nodiscard]] const plan::Planner& planner() const { return planner_; }

 private:
  package::PackagePtr package_;
  plan::Planner planner_;
  std::string identity_;  ///< Begins its keys in the device's cache.
};

}  // namespace wgk::runtime
