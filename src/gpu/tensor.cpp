#include "wgk/tensor.hpp"

#include "core/fail.hpp"
#include "gpu/tensor_state.hpp"

namespace wgk {
namespace gpu {
namespace {

Tensor make_tensor(TensorState state) {
  return Access::make<Tensor>(std::make_shared<TensorState>(std::move(state)));
}

void check_transfer(const TensorState& tensor, DType dtype, std::size_t size) {
  if (dtype != tensor.layout.dtype) {
    fail(ErrorCode::invalid_argument, "the tensor holds {}, not {}", to_string(tensor.layout.dtype),
         to_string(dtype));
  }
  check_host_size(dtype, tensor.shape, size);
}

void check_usage(const TensorState& tensor, WGPUBufferUsage usage, std::string_view purpose) {
  if ((wgpuBufferGetUsage(tensor.range.buffer->handle.get()) & usage) == 0) {
    fail(ErrorCode::invalid_argument, "the tensor's buffer lacks the usage {}", purpose);
  }
}

void read_bytes(const TensorState& tensor, std::span<std::byte> bytes) {
  check_usage(tensor, WGPUBufferUsage_CopySrc, "CopySrc, which reading it needs");
  const auto lock = tensor.context().lock();
  tensor.context().queue.read(tensor.range, bytes);
}

void write_bytes(const TensorState& tensor, std::span<const std::byte> bytes) {
  check_usage(tensor, WGPUBufferUsage_CopyDst, "CopyDst, which writing to it needs");
  const auto lock = tensor.context().lock();
  if (!bytes.empty()) {
    tensor.context().queue.write(tensor.range, bytes);
  }
}

void write_elements(const TensorState& tensor, std::span<const std::byte> host, Overflow overflow) {
  if (tensor.layout.is_direct()) {
    write_bytes(tensor, host);
  } else {
    const std::vector<std::uint32_t> words = to_words(tensor.layout, host, overflow);
    write_bytes(tensor, std::as_bytes(std::span{words}));
  }
}

}  // namespace

const TensorState& Access::state(const Tensor& tensor) {
  if (!tensor) {
    fail(ErrorCode::invalid_argument, "the tensor is a default-constructed one, with no data");
  }
  return *tensor.state_;
}

void check_host_size(DType dtype, const Shape& shape, std::size_t size) {
  const auto count = static_cast<std::uint64_t>(element_count(shape));
  if (size != count * size_of(dtype)) {
    fail(ErrorCode::invalid_argument,
         "a {} tensor of shape {} has {} elements in {} bytes, but the host's data has {} bytes",
         to_string(dtype), to_string(shape), count, count * size_of(dtype), size);
  }
}

Tensor new_tensor(const ContextPtr& context, Layout layout, Shape shape, Contents contents) {
  layout.check();
  const std::uint64_t bytes = layout.buffer_bytes(shape);
  auto lease = std::make_shared<const Lease>(context, bytes, contents);
  Range range{lease->buffer(), 0, bytes};
  return make_tensor({std::move(lease), std::move(range), layout, std::move(shape)});
}

Tensor tensor_in(LeasePtr lease, std::uint64_t offset, Layout layout, Shape shape) {
  layout.check();
  const std::uint64_t alignment = lease->context()->limit("minStorageBufferOffsetAlignment");
  if (offset % alignment != 0) {
    fail(ErrorCode::invalid_argument,
         "offset {} is not a multiple of the device's minStorageBufferOffsetAlignment, {}", offset,
         alignment);
  }
  Range range{lease->buffer(), offset, layout.buffer_bytes(shape)};
  if (offset > range.buffer->size || range.size > range.buffer->size - offset) {
    fail(ErrorCode::invalid_argument,
         "a {} tensor of shape {} needs {} bytes from offset {}, but the buffer has only {}",
         to_string(layout.dtype), to_string(shape), range.size, offset, range.buffer->size);
  }
  return make_tensor({std::move(lease), std::move(range), layout, std::move(shape)});
}

void convert(const Tensor& from, const Tensor& to, Overflow overflow) {
  write_elements(Access::state(to), from.to_host().bytes, overflow);
}

Tensor view(const Tensor& whole, std::uint64_t offset, DType dtype, Shape shape, Storage storage) {
  const TensorState& state = Access::state(whole);
  return tensor_in(state.lease, state.range.offset + offset, {dtype, storage}, std::move(shape));
}

std::vector<std::byte> read_raw(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.byte_size());
  read_bytes(Access::state(tensor), bytes);
  return bytes;
}

void write_raw(const Tensor& tensor, std::span<const std::byte> bytes) {
  check_host_size(DType::uint8, {static_cast<std::int64_t>(tensor.byte_size())}, bytes.size());
  write_bytes(Access::state(tensor), bytes);
}

}  // namespace gpu

using gpu::Access;

DType Tensor::dtype() const { return Access::state(*this).layout.dtype; }
const Shape& Tensor::shape() const { return Access::state(*this).shape; }
Storage Tensor::storage() const { return Access::state(*this).layout.storage; }
DType Tensor::storage_dtype() const { return Access::state(*this).layout.storage_dtype(); }
std::uint64_t Tensor::offset() const { return Access::state(*this).range.offset; }
std::uint64_t Tensor::byte_size() const { return Access::state(*this).range.size; }

Device Tensor::device() const {
  return Access::make<Device>(Access::state(*this).lease->context());
}

WGPUBuffer Tensor::buffer() const {
  const gpu::TensorState& state = Access::state(*this);
  const auto lock = state.context().lock();
  state.context().pool.share(state.range.buffer);
  return state.range.buffer->handle.get();
}

Tensor Tensor::reshape(Shape shape) const {
  gpu::TensorState state = Access::state(*this);
  if (element_count(shape) != element_count(state.shape)) {
    fail(ErrorCode::invalid_argument, "cannot reshape {} to {}: the element counts differ",
         to_string(state.shape), to_string(shape));
  }
  state.shape = std::move(shape);
  return gpu::make_tensor(std::move(state));
}

void Tensor::read(DType dtype, std::span<std::byte> bytes) const {
  const gpu::TensorState& state = Access::state(*this);
  gpu::check_transfer(state, dtype, bytes.size());
  if (bytes.empty()) {
    return;
  }
  if (state.layout.is_direct()) {
    gpu::read_bytes(state, bytes);
    return;
  }
  std::vector<std::uint32_t> words(bytes.size() / size_of(dtype));
  gpu::read_bytes(state, std::as_writable_bytes(std::span{words}));
  gpu::from_words(state.layout, words, bytes);
}

HostTensor Tensor::to_host() const {
  HostTensor host{.dtype = dtype(), .shape = shape()};
  host.bytes.resize(static_cast<std::size_t>(element_count(host.shape)) * size_of(host.dtype));
  read(host.dtype, host.bytes);
  return host;
}

void Tensor::write(DType dtype, std::span<const std::byte> bytes) const {
  const gpu::TensorState& state = Access::state(*this);
  gpu::check_transfer(state, dtype, bytes.size());
  gpu::write_elements(state, bytes, gpu::Overflow::refuse);
}

void Tensor::write(const HostTensor& host) const {
  if (host.shape != shape()) {
    fail(ErrorCode::invalid_argument, "cannot write data of shape {} to a tensor of shape {}",
         to_string(host.shape), to_string(shape()));
  }
  write(host.dtype, host.bytes);
}

}  // namespace wgk
