#include <algorithm>

#include "api/internal.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"
#include "wgk/operators.hpp"

namespace wgk {
namespace {

Kernel load_beside(std::string_view op, const std::vector<Tensor>& inputs) {
  const auto first = std::ranges::find_if(inputs, [](const Tensor& input) { return !!input; });
  if (first == inputs.end()) {
    fail(ErrorCode::invalid_argument,
         "{}: with no input to give the device, pass device.load(name) in place of the name", op);
  }
  return first->device().load(op);
}

Call call_of(const package::Manifest& manifest, const std::vector<Tensor>& inputs,
             const Values& parameters) {
  if (inputs.size() > manifest.inputs.size()) {
    fail(ErrorCode::invalid_argument, "{}: got {} inputs, and takes at most {}", manifest.name,
         inputs.size(), manifest.inputs.size());
  }
  Call call;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) {
      call.inputs.emplace(manifest.inputs[i].name, inputs[i]);
    }
  }
  for (const auto& [name, value] : parameters) {
    if (package::find_named(manifest.attributes, name) != nullptr) {
      call.attributes.emplace(name, value);
    } else if (package::find_named(manifest.arguments, name) != nullptr) {
      call.arguments.emplace(name, value);
    } else {
      std::vector<std::string> known = package::names_of(manifest.attributes);
      std::ranges::copy(package::names_of(manifest.arguments), std::back_inserter(known));
      fail(ErrorCode::invalid_argument, "{}: {}", manifest.name,
           unknown_name("parameter", name, known));
    }
  }
  return call;
}

}  // namespace

Tensors apply_all(const Kernel& kernel, const std::vector<Tensor>& inputs, const Values& parameters,
                  const std::vector<std::string>& wanted) {
  Call call = call_of(api::package_of(kernel)->manifest(), inputs, parameters);
  call.wanted = wanted;
  return kernel(call);
}

Tensors apply_all(std::string_view op, const std::vector<Tensor>& inputs, const Values& parameters,
                  const std::vector<std::string>& wanted) {
  return apply_all(load_beside(op, inputs), inputs, parameters, wanted);
}

Tensor apply(const Kernel& kernel, const std::vector<Tensor>& inputs, const Values& parameters) {
  const package::Manifest& manifest = api::package_of(kernel)->manifest();
  if (manifest.outputs.empty()) {
    fail(ErrorCode::invalid_argument, "{} has no output to return", manifest.name);
  }
  const package::Port& first = manifest.outputs.front();
  Call call = call_of(manifest, inputs, parameters);
  if (first.optional) {
    call.wanted = {first.name};
  }
  return kernel(call).at(first.name);
}

Tensor apply(std::string_view op, const std::vector<Tensor>& inputs, const Values& parameters) {
  return wgk::apply(load_beside(op, inputs), inputs, parameters);
}

}  // namespace wgk
