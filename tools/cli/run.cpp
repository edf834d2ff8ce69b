#include "api/internal.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/setup.hpp"
#include "cli/typed_call.hpp"

namespace wgk::cli {
namespace {

std::vector<std::string> required_outputs(const package::Manifest& manifest) {
  std::vector<std::string> names;
  for (const package::Port& port : manifest.outputs) {
    if (!port.optional) {
      names.push_back(port.name);
    }
  }
  return names;
}

Call upload(const Device& device, const plan::Plan& plan, const TypedCall& typed) {
  const plan::Request& request = typed.request;
  Call call{.attributes = request.attributes,
            .arguments = request.arguments,
            .tunables = request.tunables,
            .variant = request.variant};
  for (const plan::Port& port : plan.ports) {
    const Storage storage = plan::storage_of(port);
    if (const auto given = typed.given.find(port.name); given != typed.given.end()) {
      call.inputs[port.name] = device.upload(given->second(), storage);
    } else if (port.is_input) {
      call.inputs[port.name] =
          device.upload(testing::generate(port.type, typed.random.at(port.name)), storage);
    } else {
      call.outputs[port.name] = device.allocate(port.type.dtype, port.type.shape, storage);
    }
  }
  return call;
}

}  // namespace

Status run_command(const Options& options) {
  const package::PackagePtr package = open_package(options, options.op);
  const auto destinations =
      parse_destinations({package->manifest().name, package::names_of(package->manifest().outputs),
                          required_outputs(package->manifest())},
                         options.outputs);
  TypedCall call = parse_call(package, options);
  for (const Destination& destination : destinations) {
    want_output(package->manifest(), destination.output, call.request);
  }

  const Device device(device_options(options));
  const Kernel kernel = api::make_kernel(device, package);
  apply_profile(options, api::planner_of(kernel), call.request);
  // Planning first refuses a bad call before any data is made or uploaded.
  const plan::Plan plan = api::plan_or_split(kernel, call.request);
  const Tensors outputs = kernel(upload(device, plan, call));

  deliver(destinations, outputs, options, {{"operator", package->id()}, {"variant", plan.variant}});
  return Status::success;
}

}  // namespace wgk::cli
