#include "testing/cases.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "plan/planner.hpp"
#include "plan/selection.hpp"
#include "testing/guarded.hpp"
#include "testing/reference.hpp"
#include "testing/reference/families.hpp"

namespace wgk::testing {
namespace {

/// Case files give a projected int64 port its storage type.
DType logical_dtype(const package::Port* port, DType stated) {
  return port != nullptr && port->dtype && port->storage == stated ? *port->dtype : stated;
}

/// The attributes, with the manifest's defaults, and the scalar arguments.
Values parameters_of(const package::Manifest& manifest, const Case& test) {
  Values parameters = test.arguments;
  parameters.insert(test.attributes.begin(), test.attributes.end());
  for (const package::Attribute& attribute : manifest.attributes) {
    if (attribute.default_value) {
      parameters.emplace(attribute.name, *attribute.default_value);
    }
  }
  return parameters;
}

std::optional<std::string> too_large(const std::vector<plan::Port>& ports,
                                     const DeviceInfo& device) {
  const std::uint64_t buffer = device.limits.at("maxBufferSize");
  const std::uint64_t most = std::min(device.limits.at("maxStorageBufferBindingSize"),
                                      buffer - std::min(buffer, 3 * guard_bytes(device)));
  for (const plan::Port& port : ports) {
    if (port.bytes > most) {
      return fmt::format("{} takes {} bytes, and the device has room for {}", port.name, port.bytes,
                         most);
    }
  }
  return std::nullopt;
}

void check_stated_type(const CaseOutput& stated, const plan::Port& port) {
  const DType dtype = stated.dtype.value_or(port.storage);
  if ((dtype != port.storage && dtype != port.type.dtype) ||
      stated.shape.value_or(port.type.shape) != port.type.shape) {
    fail(ErrorCode::invalid_argument, "{} is {} {}, but the case states {} {}", port.name,
         to_string(port.storage), to_string(port.type.shape), to_string(dtype),
         to_string(stated.shape.value_or(port.type.shape)));
  }
}

void take_stated_data(const Data& data, const plan::TensorType& type, Expected& expected) {
  if (expected.exact) {
    expected.exact = generate(type, data);
  } else {
    expected.approximate = unset_floats(type.shape);
    const HostTensor wanted = generate({DType::float32, type.shape}, data);
    std::ranges::copy(elements<float>(wanted), expected.approximate.get());
  }
}

bool has_subnormal(const Expectation& expectation) {
  const Expected& y = expectation.outputs.at("y");
  return std::ranges::any_of(std::span{y.approximate.get(), count_of(y.type.shape)},
                             [](float value) { return std::fpclassify(value) == FP_SUBNORMAL; });
}

}  // namespace

plan::Request request_for(const plan::Planner& planner, const Case& test) {
  const package::Manifest& manifest = planner.package().manifest();
  plan::Request request{.attributes = test.attributes, .arguments = test.arguments};
  for (const auto& [name, input] : test.inputs) {
    const package::Port* port = package::find_named(manifest.inputs, name);
    request.inputs[name] = {logical_dtype(port, input.type.dtype), input.type.shape};
  }
  for (const auto& [name, output] : test.outputs) {
    std::optional<plan::TensorType>& type = request.outputs[name];
    if (output.dtype && output.shape) {
      type = {logical_dtype(package::find_named(manifest.outputs, name), *output.dtype),
              *output.shape};
    }
  }
  for (const auto& tunable : test.tunables) {
    const auto declares = [&](const auto& owner) {
      return package::find_named(owner.tunables, tunable.first) != nullptr;
    };
    if (declares(manifest) || std::ranges::any_of(manifest.variants, declares)) {
      request.tunables.insert(tunable);
    }
  }
  return request;
}

std::optional<std::string> reason_to_skip(const plan::Planner& planner, const Case& test) {
  if (test.unreadable) {
    return test.unreadable;
  }
  const DeviceInfo& device = planner.device();
  const std::string& id = planner.package().id();
  if (std::string unmet = plan::unmet_requirement(test.requirements, device); !unmet.empty()) {
    return unmet;
  }
  if (test.skip_gpu != SkipGpu::no && !has_reference(id)) {
    return "marked skipGpu";
  }
  if (test.skip_gpu == SkipGpu::permanent && flushes_results(id) &&
      has_subnormal(expectation_for(planner, test, make_inputs(planner, test)))) {
    return "marked skipGpu for good: its answer is subnormal, which this operator may flush";
  }
  const plan::Request request = request_for(planner, test);
  try {
    if (std::optional<std::string> reason = too_large(planner.ports(request), device)) {
      return test.refusal ? std::nullopt : reason;
    }
    if (!device.features.contains("shader-f16")) {
      static_cast<void>(planner.plan(request));
    }
  } catch (const Error& error) {
    // Any other failure is the case's result, and shows when it runs.
    if (!device.features.contains("shader-f16") &&
        std::string_view(error.what()).find("shader-f16") != std::string_view::npos) {
      return "needs the shader-f16 feature";
    }
  }
  return std::nullopt;
}

HostTensors make_inputs(const plan::Planner& planner, const Case& test) {
  const Values parameters = parameters_of(planner.package().manifest(), test);
  HostTensors inputs;
  const Operands operands{inputs, parameters};
  for (const auto& [name, type] : request_for(planner, test).inputs) {
    const Data& data = test.inputs.at(name).data;
    std::int64_t axis = -1;
    if (data.order != Data::Order::as_made) {
      const std::vector<std::int64_t> axes = operands.integers("axes");
      axis = operands.integer("axis", axes.empty() ? -1 : axes.back());
    }
    inputs[name] = generate(type, data, axis);
  }
  return inputs;
}

Expectation expectation_for(const plan::Planner& planner, const Case& test,
                            const HostTensors& inputs) {
  const package::Package& package = planner.package();
  Expectation expectation;
  if (has_reference(package.id())) {
    expectation = reference(package.id(), inputs, parameters_of(package.manifest(), test));
  }
  for (const plan::Port& port : planner.ports(request_for(planner, test))) {
    if (!port.is_output) {
      continue;
    }
    const auto found = test.outputs.find(port.name);
    const CaseOutput stated = found == test.outputs.end() ? CaseOutput{} : found->second;
    check_stated_type(stated, port);
    const auto absolute =
        stated.absolute_tolerance ? stated.absolute_tolerance : test.absolute_tolerance;
    const auto relative =
        stated.relative_tolerance ? stated.relative_tolerance : test.relative_tolerance;
    if (!expectation.outputs.contains(port.name)) {
      if (!stated.data) {
        continue;
      }
      const bool is_exact = !is_float(port.type.dtype) && absolute.value_or(0) < 1;
      expectation.outputs[port.name] =
          (is_exact ? exact_output : approximate_output)(port.type.dtype, port.type.shape);
    }
    Expected& expected = expectation.outputs[port.name];
    // A shape that differs from the reference's fails the comparison before any element is read.
    if (stated.data && expected.type == port.type) {
      take_stated_data(*stated.data, port.type, expected);
    }
    if (absolute || relative) {
      expected.tolerance = {absolute.value_or(default_tolerance(port.type.dtype).absolute),
                            relative.value_or(0)};
      expected.allowance = nullptr;
    }
  }
  return expectation;
}

}  // namespace wgk::testing
