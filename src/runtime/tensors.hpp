#pragma once

#include <memory>
#include <span>

#include "core/storage.hpp"
#include "runtime/context.hpp"
#include "wgk/language_model.hpp"
#include "wgk/model.hpp"

namespace wgk::runtime {

struct TensorState {
  LeasePtr lease;
  Range range;
  Layout layout;
  Shape shape;

  [[nodiscard]] plan::TensorType type() const { return {layout.dtype, shape}; }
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
  static const std::shared_ptr<const LoadedModel>& state(const ModelFile& file) {
    return file.state_;
  }
  static const std::shared_ptr<LanguageState>& state(const LanguageModel& model) {
    return model.state_;
  }
  /// Throws for a default-constructed tensor.
  static const TensorState& state(const Tensor& tensor);
};

Tensor make_tensor(TensorState state);
/// Throws unless `size` bytes of host memory are exactly the elements of such a tensor.
void check_host_size(DType dtype, const Shape& shape, std::size_t size);
/// Throws unless each is a tensor of this device.
void check_owner(const ContextPtr& context, const Tensors& tensors);

// These need the context's mutex.
Task<Tensor> new_tensor(const ContextPtr& context, Layout layout, Shape shape, Contents contents);
/// Throws unless the tensor fits in the buffer at an offset that can be bound.
Tensor tensor_in(LeasePtr lease, std::uint64_t offset, Layout layout, Shape shape);

/// As the bytes lie in the buffer.
Task<> read_bytes(const TensorState& tensor, std::span<std::byte> bytes);
Task<> write_bytes(const TensorState& tensor, std::span<const std::byte> bytes);
/// As the host holds the elements.
Task<> read_elements(const TensorState& tensor, std::span<std::byte> host);
Task<> write_elements(const TensorState& tensor, std::span<const std::byte> host,
                      Overflow overflow = Overflow::refuse);
/// Copies the elements through the host, between tensors that differ in storage alone.
Task<> convert(const TensorState& from, const TensorState& to, Overflow overflow);

}  // namespace wgk::runtime
