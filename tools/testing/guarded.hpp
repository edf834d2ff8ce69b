#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "testing/data.hpp"
#include "wgk/device.hpp"

namespace wgk::testing {

/// The least that lies before and after each tensor.
std::uint64_t guard_bytes(const DeviceInfo& device);

struct Outcome {
  HostTensors outputs;  ///< In their logical types.
  /// A write outside an output, or a word that is no element of its type.
  std::optional<std::string> fault;
};

/// One request on one or more sets of inputs, which share a buffer a port and so one submit.
class GuardedCalls {
 public:
  /// `inputs` must outlive this. `seed` picks the poison for scratch and for the inputs' guards.
  GuardedCalls(const Device& device, const Kernel& kernel, plan::Request request,
               std::span<const HostTensors> inputs, std::uint64_t seed);

  /// One outcome for each set of inputs.
  std::vector<Outcome> run(const std::string& variant);

 private:
  [[nodiscard]] std::uint64_t slot_bytes(const plan::Port& port) const;
  [[nodiscard]] std::uint64_t offset(const plan::Port& port, std::size_t slot) const;
  /// The port's buffer as it is before a run.
  [[nodiscard]] std::vector<std::byte> initial_bytes(const plan::Port& port) const;
  [[nodiscard]] Call call_for(std::size_t slot, const std::string& variant) const;
  /// Returns the ports that the call may write to.
  std::vector<bool> enqueue(const Call& call) const;
  void read_back(const plan::Port& port, std::vector<Outcome>& outcomes) const;

  Device device_;
  Kernel kernel_;
  plan::Request request_;
  std::span<const HostTensors> inputs_;
  std::uint32_t poison_;
  std::uint64_t guard_;
  std::vector<plan::Port> ports_;
  std::map<std::string, Tensor> buffers_;
};

}  // namespace wgk::testing
