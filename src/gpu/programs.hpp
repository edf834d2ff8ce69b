#pragma once

#include <memory>
#include <vector>

#include "gpu/tensor_state.hpp"
#include "plan/planner.hpp"

namespace wgk::gpu {

/// A plan with its shaders compiled and its uniforms on the device. It lacks only tensors.
struct Program {
  struct Step {
    const plan::Pass* pass = nullptr;
    PipelinePtr pipeline;
    /// By binding: where a uniform's words are.
    std::vector<Range> uniforms;
  };

  plan::Plan plan;
  std::vector<plan::Pass> clears;  ///< One for each scratch buffer that must start as zeros.
  std::vector<Step> steps;         ///< The clears, then the plan's passes.
  std::vector<bool> writes_port;   ///< By port: whether any pass can write to it.
  bool is_validated = false;       ///< Whether the device has accepted its commands once.
};

/// The programs of one package on one device, by the calls that they serve.
class Programs {
 public:
  Programs(PackagePtr package, const DeviceInfo& info);

  /// Needs the context's lock.
  ProgramPtr get(Context& context, const Call& call);

  [[nodiscard]] const PackagePtr& package() const { return package_; }
  [[nodiscard]] const plan::Planner& planner() const { return planner_; }

 private:
  [[nodiscard]] plan::Plan make_plan(const Context& context, const Call& call) const;

  PackagePtr package_;
  plan::Planner planner_;
  std::string identity_;  ///< Begins its keys in the device's cache.
};

struct KernelState {
  KernelState(ContextPtr device, std::shared_ptr<Programs> cache)
      : context(std::move(device)), programs(std::move(cache)) {}

  ContextPtr context;
  std::shared_ptr<Programs> programs;
};

}  // namespace wgk::gpu
