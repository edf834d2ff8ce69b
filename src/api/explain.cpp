#include <algorithm>

#include "api/internal.hpp"
#include "compile/schedule.hpp"
#include "plan/profile.hpp"
#include "runtime/loaded_model.hpp"
#include "runtime/tensors.hpp"

namespace wgk::api {
namespace {

graph::Stage first_stage(const runtime::LoadedModel& model, const HostTensors& inputs) {
  std::vector<runtime::LoadedModel::Given> given;
  for (const auto& [name, tensor] : inputs) {
    given.push_back({name, {tensor.dtype}, tensor.shape});
  }
  return model.first_stage(given);
}

}  // namespace

void check_inputs(const ModelFile& file, const HostTensors& inputs) {
  first_stage(*runtime::Access::state(file), inputs);
}

compile::Schedule schedule_of(const ModelFile& file, const HostTensors& inputs,
                              const DeviceInfo& device, const std::string& profile) {
  const runtime::LoadedModel& model = *runtime::Access::state(file);
  const plan::Profile tuned =
      profile.empty() ? plan::Profile(device) : plan::Profile::read(profile, device);
  Parallel serial;
  const auto plan = [&](const PackagePtr& package, const plan::Request& request) {
    const plan::Planner planner(package, device);
    tuned.check(*package);
    return std::pair(planner, tuned.apply(planner, request).value_or(request));
  };
  return compile::schedule(
      graph::specialise(model.graph, model.packages, first_stage(model, inputs), model.fuses,
                        device.limits.at("maxStorageBufferBindingSize")),
      {plan, [](const std::string&) { return false; }, serial});
}

std::size_t dispatch_count(const plan::Plan& plan) {
  return plan.passes.size() + std::ranges::count_if(plan.scratch, &plan::Scratch::zero_init);
}

}  // namespace wgk::api
