#include "wgk/tensor.hpp"

#include "api/blocking.hpp"
#include "core/fail.hpp"
#include "runtime/tensors.hpp"

namespace wgk {
namespace {

using api::Locked;
using runtime::Access;
using runtime::TensorState;

void check_transfer(const TensorState& tensor, DType dtype, std::size_t size) {
  if (dtype != tensor.layout.dtype) {
    fail(ErrorCode::invalid_argument, "the tensor holds {}, not {}", to_string(tensor.layout.dtype),
         to_string(dtype));
  }
  runtime::check_host_size(dtype, tensor.shape, size);
}

}  // namespace

Device Tensor::device() const {
  return Access::make<Device>(Access::state(*this).lease->context());
}

WGPUBuffer Tensor::buffer() const {
  const TensorState& state = Access::state(*this);
  const Locked device(state.context());
  device->pool.share(state.range.buffer);
  return state.range.buffer->handle.get();
}

void Tensor::read(DType dtype, std::span<std::byte> bytes) const {
  const TensorState& state = Access::state(*this);
  check_transfer(state, dtype, bytes.size());
  Locked device(state.context());
  device.wait(runtime::read_elements(state, bytes));
}

HostTensor Tensor::to_host() const {
  HostTensor host{.dtype = dtype(), .shape = shape()};
  host.bytes.resize(static_cast<std::size_t>(element_count(host.shape)) * size_of(host.dtype));
  read(host.dtype, host.bytes);
  return host;
}

void Tensor::write(DType dtype, std::span<const std::byte> bytes) const {
  const TensorState& state = Access::state(*this);
  check_transfer(state, dtype, bytes.size());
  Locked device(state.context());
  device.wait(runtime::write_elements(state, bytes));
}

void Tensor::write(const HostTensor& host) const {
  if (host.shape != shape()) {
    fail(ErrorCode::invalid_argument, "cannot write data of shape {} to a tensor of shape {}",
         to_string(host.shape), to_string(shape()));
  }
  write(host.dtype, host.bytes);
}

}  // namespace wgk
