#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "wgk/tensor.hpp"
#include "wgk/value.hpp"
#include "wgk/webgpu_handles.hpp"

namespace wgk {

namespace runtime {
struct KernelState;
struct PreparedState;
}  // namespace runtime

using Tensors = std::map<std::string, Tensor, std::less<>>;

/// One call of a kernel. Names are those of the package's manifest.
struct Call {
  Tensors inputs = {};
  Values attributes = {};
  Values arguments = {};                 ///< Scalar arguments, such as TopK's `k`.
  std::vector<std::string> wanted = {};  ///< Optional outputs to allocate and compute.
  Tensors outputs = {};                  ///< Tensors to write into. Others are allocated.
  Values tunables = {};
  std::string variant = {};  ///< Empty lets the package choose.
};

/// A call that is planned, compiled and bound to its tensors, to be run any number of times.
class PreparedCall {
 public:
  /// Copies share the call. A move copies, so a `PreparedCall` is never empty.
  PreparedCall(const PreparedCall&) = default;
  PreparedCall& operator=(const PreparedCall&) = default;

  /// Outputs that the call allocated hold zeros until it has run.
  [[nodiscard]] const Tensors& outputs() const;
  [[nodiscard]] const std::string& variant() const;
  [[nodiscard]] std::uint64_t scratch_bytes() const;
  /// Includes the dispatches that clear scratch.
  [[nodiscard]] std::size_t dispatch_count() const;

  /// Records into the caller's pass, changing its pipeline and bind group 0. It allocates no
  /// buffer, submits nothing and waits for nothing.
  void record(WGPUComputePassEncoder pass) const;
  /// Adds the call to the device's pending calls.
  void enqueue() const;

 private:
  friend struct runtime::Access;
  explicit PreparedCall(std::shared_ptr<runtime::PreparedState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::PreparedState> state_;
};

/// A package loaded on a device.
class Kernel {
 public:
  /// A move copies, so a `Kernel` is never empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  /// "ai.onnx.Softmax"
  [[nodiscard]] const std::string& name() const;

  /// Checks the call, adds it to the device's pending calls, and returns its outputs by name.
  Tensors operator()(const Call& call) const;
  /// Refuses a tensor whose storage is not what its port needs, and a variant that must submit.
  [[nodiscard]] PreparedCall prepare(const Call& call) const;

 private:
  friend struct runtime::Access;
  explicit Kernel(std::shared_ptr<runtime::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::KernelState> state_;
};

}  // namespace wgk
