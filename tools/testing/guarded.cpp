#include "testing/guarded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/internal.hpp"
#include "core/elements.hpp"
#include "plan/planner.hpp"
#include "testing/layout.hpp"
#include "testing/parallel.hpp"
#include "wgk/error.hpp"

namespace wgk::testing {
namespace {

// Huge, hugely negative and NaN, in every float type. No one of them spoils a sum, a maximum and a
// minimum alike.
constexpr std::array<std::uint32_t, 3> poisons{0x7B5A7B5A, 0xFB5AFB5A, 0xFFFFFFFF};
// Finite, so that an unwritten output cannot pass for a NaN that is due.
constexpr std::uint32_t output_poison = poisons[0];

/// The type of what the buffer holds for each element.
DType word_type(const plan::Port& port) {
  switch (port.storage) {
    case DType::int8:
    case DType::int16:
      return DType::int32;
    case DType::uint8:
    case DType::uint16:
    case DType::boolean:
      return port.packed ? port.storage : DType::uint32;
    default:
      return port.storage;
  }
}

std::size_t data_bytes(const plan::Port& port) {
  return count_of(port.type.shape) * size_of(word_type(port));
}

/// The first byte in [begin, end) that does not hold its part of `word`.
std::optional<std::size_t> first_disturbed(std::span<const std::byte> bytes, std::size_t begin,
                                           std::size_t end, std::uint32_t word) {
  for (std::size_t at = begin; at < end; ++at) {
    if (bytes[at] != static_cast<std::byte>(word >> (8 * (at % sizeof word)))) {
      return at;
    }
  }
  return std::nullopt;
}

/// Narrowing would hide a word that lies outside its element's type.
std::optional<std::string> word_out_of_range(const plan::Port& port, const HostTensor& words,
                                             const HostTensor& logical) {
  const HostTensor again = cast(logical, words.dtype);
  const auto at = std::ranges::mismatch(words.bytes, again.bytes).in1;
  if (at == words.bytes.end()) {
    return std::nullopt;
  }
  const auto index = static_cast<std::size_t>(at - words.bytes.begin()) / size_of(words.dtype);
  return fmt::format("element {} of {} is {}, which is no {}", index, port.name,
                     element_text(words, index), to_string(logical.dtype));
}

}  // namespace

std::uint64_t guard_bytes(const DeviceInfo& device) {
  const auto alignment = device.limits.find("minStorageBufferOffsetAlignment");
  return std::max<std::uint64_t>(256, alignment == device.limits.end() ? 0 : alignment->second);
}

GuardedCalls::GuardedCalls(const Device& device, const Kernel& kernel, plan::Request request,
                           std::span<const HostTensors> inputs, std::uint64_t seed)
    : device_(device),
      kernel_(kernel),
      request_(std::move(request)),
      inputs_(inputs),
      poison_(poisons.at(seed % poisons.size())),
      guard_(guard_bytes(device_.info())),
      ports_(api::planner_of(kernel_).ports(request_)) {}

std::uint64_t GuardedCalls::slot_bytes(const plan::Port& port) const {
  return (ceil_div(port.bytes, guard_) + 2) * guard_;
}

std::uint64_t GuardedCalls::offset(const plan::Port& port, std::size_t slot) const {
  return (slot * slot_bytes(port)) + guard_;
}

std::vector<std::byte> GuardedCalls::initial_bytes(const plan::Port& port) const {
  HostTensor whole{.bytes = std::vector<std::byte>(inputs_.size() * slot_bytes(port))};
  std::ranges::fill(elements<std::uint32_t>(whole), port.is_output ? output_poison : poison_);
  for (std::size_t slot = 0; port.is_input && slot < inputs_.size(); ++slot) {
    const HostTensor& input = inputs_[slot].at(port.name);
    std::byte* destination = &whole.bytes[offset(port, slot)];
    if (input.dtype == word_type(port)) {
      std::ranges::copy(input.bytes, destination);
    } else {
      std::ranges::copy(cast(input, word_type(port)).bytes, destination);
    }
  }
  return std::move(whole.bytes);
}

Call GuardedCalls::call_for(std::size_t slot, const std::string& variant) const {
  Call call{.attributes = request_.attributes,
            .arguments = request_.arguments,
            .tunables = request_.tunables,
            .variant = variant};
  for (const plan::Port& port : ports_) {
    const Tensor tensor = api::view(buffers_.at(port.name), offset(port, slot), port.type.dtype,
                                    port.type.shape, plan::storage_of(port));
    if (port.is_input) {
      call.inputs[port.name] = tensor;
    }
    if (port.is_output) {
      call.outputs[port.name] = tensor;
    }
  }
  return call;
}

std::vector<bool> GuardedCalls::enqueue(const Call& call) const {
  std::optional<PreparedCall> prepared;
  try {
    prepared = kernel_.prepare(call);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) {
      throw;
    }
    // A variant that submits between its passes runs only as a general call.
    kernel_(call);
    return std::vector<bool>(ports_.size(), true);
  }
  api::poison_scratch(*prepared, poison_);
  prepared->enqueue();
  std::vector<bool> writable(ports_.size());
  for (const plan::Pass& pass : api::plan_of(*prepared).passes) {
    for (const plan::Binding& binding : pass.bindings) {
      if (binding.source == plan::Binding::Source::port && binding.writable) {
        writable[binding.index] = true;
      }
    }
  }
  return writable;
}

void GuardedCalls::read_back(const plan::Port& port, std::vector<Outcome>& outcomes) const {
  const std::vector<std::byte> bytes = api::read_raw(buffers_.at(port.name));
  const std::vector<std::byte> before =
      port.is_output ? std::vector<std::byte>{} : initial_bytes(port);
  for (std::size_t slot = 0; slot < outcomes.size(); ++slot) {
    Outcome& outcome = outcomes[slot];
    const std::size_t begin = offset(port, slot);
    const std::size_t end = begin + data_bytes(port);
    const std::size_t slot_end = begin - guard_ + slot_bytes(port);
    if (!port.is_output) {
      if (!std::equal(bytes.data() + begin - guard_, bytes.data() + slot_end,
                      before.data() + begin - guard_)) {
        outcome.fault = fmt::format("the input {} was written to", port.name);
      }
      continue;
    }
    HostTensor words{word_type(port), port.type.shape, {bytes.data() + begin, bytes.data() + end}};
    if (words.dtype == port.type.dtype) {
      outcome.outputs[port.name] = std::move(words);
    } else {
      const HostTensor& logical = outcome.outputs[port.name] = cast(words, port.type.dtype);
      outcome.fault = outcome.fault ? outcome.fault : word_out_of_range(port, words, logical);
    }
    if (const auto at = first_disturbed(bytes, begin - guard_, begin, output_poison)) {
      outcome.fault =
          fmt::format("a write {} bytes before the start of {}", begin - *at, port.name);
    }
    if (const auto at = first_disturbed(bytes, end, slot_end, output_poison)) {
      outcome.fault = fmt::format("a write past the end of {}, at byte {} of {}", port.name,
                                  *at - begin, end - begin);
    }
  }
}

std::vector<Outcome> GuardedCalls::run(const std::string& variant) {
  for (const plan::Port& port : ports_) {
    if (port.is_output || !buffers_.contains(port.name)) {
      buffers_[port.name] = api::upload_raw(device_, initial_bytes(port));
    }
  }
  std::vector<bool> writable;
  for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
    writable = enqueue(call_for(slot, variant));
  }
  std::vector<Outcome> outcomes(inputs_.size());
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    // WebGPU itself protects an input that is only ever bound read-only.
    if (ports_[i].is_output || writable[i]) {
      read_back(ports_[i], outcomes);
      buffers_.erase(ports_[i].name);
    }
  }
  return outcomes;
}

}  // namespace wgk::testing
