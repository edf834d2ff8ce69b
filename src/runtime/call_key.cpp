#include "runtime/call_key.hpp"

#include "plan/key.hpp"
#include "runtime/tensors.hpp"

namespace wgk::runtime {

std::string key_of(const Call& call) {
  const auto& [inputs, attributes, arguments, wanted, outputs, tunables, variant] = call;
  plan::KeyWriter key;
  for (const Tensors* tensors : {&inputs, &outputs}) {
    key.add(tensors->size());
    for (const auto& [name, tensor] : *tensors) {
      key.add(name);
      key.add(Access::state(tensor).layout.dtype);
      key.add(Access::state(tensor).shape);
    }
  }
  key.add(attributes);
  key.add(arguments);
  key.add(wanted);
  key.add(tunables);
  key.add(variant);
  return key.take();
}

plan::Request request_of(const Call& call) {
  plan::Request request{.attributes = call.attributes,
                        .arguments = call.arguments,
                        .tunables = call.tunables,
                        .variant = call.variant};
  for (const auto& [name, tensor] : call.inputs) {
    request.inputs.emplace(name, Access::state(tensor).type());
  }
  for (const auto& [name, tensor] : call.outputs) {
    request.outputs.emplace(name, Access::state(tensor).type());
  }
  for (const std::string& name : call.wanted) {
    request.outputs.emplace(name, std::nullopt);
  }
  return request;
}

}  // namespace wgk::runtime
