#pragma once

#include <memory>
#include <span>

#include "gpu/context.hpp"
#include "gpu/storage.hpp"

namespace wgk::gpu {

struct TensorState {
  LeasePtr lease;
  Range range;
  Layout layout;
  Shape shape;

  [[nodiscard]] Context& context() const { return *lease->context(); }
};

/// The way into the public handles.
struct Access {
  template <class Handle, class State>
  static Handle make(std::shared_ptr<State> state) {
    return Handle(std::move(state));
  }

  static const ContextPtr& context(const Device& device) { return device.context_; }
  static KernelState& state(const Kernel& kernel) { return *kernel.state_; }
  static PreparedState& state(const PreparedCall& call) { return *call.state_; }
  /// Throws for a default-constructed tensor.
  static const TensorState& state(const Tensor& tensor);
};

// These need the context's lock.
Tensor new_tensor(const ContextPtr& context, Layout layout, Shape shape, Contents contents);
/// Throws unless the tensor fits in the buffer at an offset that can be bound.
Tensor tensor_in(LeasePtr lease, std::uint64_t offset, Layout layout, Shape shape);
/// Copies the elements through the host, between tensors that differ in storage alone.
void convert(const Tensor& from, const Tensor& to, Overflow overflow);

/// Throws unless `size` bytes of host memory are exactly the elements of such a tensor.
void check_host_size(DType dtype, const Shape& shape, std::size_t size);

}  // namespace wgk::gpu
