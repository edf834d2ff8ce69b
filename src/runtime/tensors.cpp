#include "runtime/tensors.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace wgk {

using runtime::Access;

DType Tensor::dtype() const { return Access::state(*this).layout.dtype; }
const Shape& Tensor::shape() const { return Access::state(*this).shape; }
Storage Tensor::storage() const { return Access::state(*this).layout.storage; }
DType Tensor::storage_dtype() const { return Access::state(*this).layout.storage_dtype(); }
std::uint64_t Tensor::offset() const { return Access::state(*this).range.offset; }
std::uint64_t Tensor::byte_size() const { return Access::state(*this).range.size; }

Tensor Tensor::reshape(Shape shape) const {
  runtime::TensorState state = Access::state(*this);
  if (element_count(shape) != element_count(state.shape)) {
    fail(ErrorCode::invalid_argument, "cannot reshape {} to {}: the element counts differ",
         to_string(state.shape), to_string(shape));
  }
  state.shape = std::move(shape);
  return runtime::make_tensor(std::move(state));
}

}  // namespace wgk

namespace wgk::runtime {
namespace {

constexpr std::size_t least_large_write = std::size_t{2} << 20U;

void check_usage(const TensorState& tensor, WGPUBufferUsage usage, std::string_view purpose) {
  if ((wgpuBufferGetUsage(tensor.range.buffer->handle.get()) & usage) == 0) {
    fail(ErrorCode::invalid_argument, "the tensor's buffer lacks the usage {}", purpose);
  }
}

}  // namespace

Tensor make_tensor(TensorState state) {
  return Access::make<Tensor>(std::make_shared<TensorState>(std::move(state)));
}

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

void check_owner(const ContextPtr& context, const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (!tensor) {
      fail(ErrorCode::invalid_argument, R"("{}" is a default-constructed tensor, with no data)",
           name);
    }
    if (Access::state(tensor).lease->context() != context) {
      fail(ErrorCode::invalid_argument, R"("{}" is a tensor from another device)", name);
    }
  }
}

Task<Tensor> new_tensor(const ContextPtr& context, Layout layout, Shape shape, Contents contents) {
  layout.check();
  const std::uint64_t bytes = layout.buffer_bytes(shape);
  LeasePtr leased = co_await lease(context, bytes, contents);
  Range range{leased->buffer(), 0, bytes};
  co_return make_tensor({std::move(leased), std::move(range), layout, std::move(shape)});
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

Task<> read_bytes(const TensorState& tensor, std::span<std::byte> bytes) {
  check_usage(tensor, WGPUBufferUsage_CopySrc, "CopySrc, which reading it needs");
  Parallel& parallel = *tensor.context().parallel;
  if (bytes.size() > 4 * Parallel::least_share) {
    parallel.expect_jobs();
  }
  const gpu::Queue::Sink keep = [&](std::uint64_t at, std::span<const std::byte> piece) {
    if (at == 0) {
      parallel.fault_in(bytes);
    }
    parallel.copy(piece.first(std::min<std::size_t>(piece.size(), bytes.size() - at)), &bytes[at]);
  };
  if (!bytes.empty()) {
    co_await tensor.context().queue.read(tensor.range, keep);
  }
}

Task<> write_bytes(const TensorState& tensor, std::span<const std::byte> bytes) {
  check_usage(tensor, WGPUBufferUsage_CopyDst, "CopyDst, which writing to it needs");
  Context& context = tensor.context();
  if (context.write_large != nullptr && bytes.size() >= least_large_write) {
    co_await context.write_large(context, tensor.range, bytes);
  } else if (!bytes.empty()) {
    co_await context.queue.write(tensor.range, bytes);
  }
}

Task<> read_elements(const TensorState& tensor, std::span<std::byte> host) {
  if (tensor.layout.is_direct()) {
    co_return co_await read_bytes(tensor, host);
  }
  std::vector<std::uint32_t> words(host.size() / size_of(tensor.layout.dtype));
  co_await read_bytes(tensor, std::as_writable_bytes(std::span{words}));
  from_words(tensor.layout, words, host);
}

Task<> write_elements(const TensorState& tensor, std::span<const std::byte> host,
                      Overflow overflow) {
  if (tensor.layout.is_direct()) {
    co_return co_await write_bytes(tensor, host);
  }
  const std::vector<std::uint32_t> words = to_words(tensor.layout, host, overflow);
  co_await write_bytes(tensor, std::as_bytes(std::span{words}));
}

Task<> convert(const TensorState& from, const TensorState& to, Overflow overflow) {
  std::vector<std::byte> host(static_cast<std::size_t>(element_count(from.shape)) *
                              size_of(from.layout.dtype));
  co_await read_elements(from, host);
  co_await write_elements(to, host, overflow);
}

}  // namespace wgk::runtime
