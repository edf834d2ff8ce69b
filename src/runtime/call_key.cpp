#include "runtime/call_key.hpp"

#include <array>
#include <bit>
#include <concepts>
#include <ranges>

#include "runtime/tensors.hpp"

namespace wgk::runtime {
namespace {

// Every sequence starts with its length and every value with its kind, so no two keys run together.
class KeyWriter {
 public:
  KeyWriter() { bytes_.reserve(256); }

  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void add(T number) {
    bytes_.append(std::bit_cast<std::array<char, sizeof(T)>>(number).data(), sizeof(T));
  }

  template <std::ranges::sized_range Items>
  void add(const Items& items) {
    add(items.size());
    for (const auto& item : items) {
      add(item);
    }
  }

  template <class Name, class T>
  void add(const std::pair<Name, T>& named) {
    add(named.first);
    add(named.second);
  }

  void add(std::monostate /*none*/) {}

  void add(const Value& value) {
    add(value.data().index());
    std::visit([this](const auto& data) { add(data); }, value.data());
  }

  void add(const Tensor& tensor) {
    const TensorState& state = Access::state(tensor);
    add(state.layout.dtype);
    add(state.shape);
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace

std::string key_of(const Call& call) {
  const auto& [inputs, attributes, arguments, wanted, outputs, tunables, variant] = call;
  KeyWriter key;
  key.add(inputs);
  key.add(attributes);
  key.add(arguments);
  key.add(wanted);
  key.add(outputs);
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
