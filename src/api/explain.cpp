#include <algorithm>

#include "api/internal.hpp"
#include "compile/schedule.hpp"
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
                              const DeviceInfo& device, const Chooser& chooser) {
  const runtime::LoadedModel& model = *runtime::Access::state(file);
  Parallel serial;
  const auto plan = [&](const PackagePtr& package, plan::Request request) {
    return std::pair(plan::Planner(package, device),
                     plan::chosen(chooser, *package, std::move(request)));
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
