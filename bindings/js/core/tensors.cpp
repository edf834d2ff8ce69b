// Tensors between JavaScript and the device.
#include <list>

#include "core/names.hpp"
#include "requests.hpp"
#include "runtime/uploader.hpp"

namespace wgk::web {
namespace {

using runtime::Access;
using runtime::TensorState;

Task<Tensor> take_tensor(ContextPtr context, const Json& json) {
  if (json.contains("handle")) {
    // Its `dims` may have been assigned to.
    co_return held<Tensor>(json["handle"]).reshape(json.at("shape"));
  }
  const std::string name = json.at("dtype");
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype) {
    throw Error(ErrorCode::invalid_argument, unknown_name("type", name, dtype_names()));
  }
  const Shape shape = json.at("shape");
  if (json.contains("buffer")) {
    const auto buffer = static_cast<WGPUBuffer>(object_of(json["buffer"]));
    if ((wgpuBufferGetUsage(buffer) & WGPUBufferUsage_Storage) == 0) {
      fail(ErrorCode::invalid_argument, "its buffer lacks the usage STORAGE");
    }
    co_return runtime::tensor_in(std::make_shared<const runtime::Lease>(context, buffer),
                                 json.at("offset"), {*dtype}, shape);
  }
  const bool has_bytes = json.contains("bytes");
  const Tensor tensor = co_await runtime::new_tensor(
      context, {*dtype}, shape, has_bytes ? gpu::Contents::from_host : gpu::Contents::zeros);
  if (has_bytes) {
    const graph::Constant constant{.type = {*dtype, shape},
                                   .read = [array = object_of(json["bytes"])](
                                               std::uint64_t offset, std::span<std::byte> piece) {
                                     host::copy_in(array, offset, piece.data(), piece.size());
                                   }};
    runtime::Uploader uploader({});
    co_await uploader.upload(constant, Access::state(tensor).lease);
  }
  co_return tensor;
}

Task<> read_into(const HostArray& array, const TensorState& tensor) {
  const std::size_t width = tensor.layout.element_bytes();
  std::vector<std::byte> converted;
  const gpu::Queue::Sink sink = [&](std::uint64_t at, std::span<const std::byte> piece) {
    if (!tensor.layout.is_direct()) {
      at = at / width * size_of(tensor.layout.dtype);
      converted.resize(piece.size() / width * size_of(tensor.layout.dtype));
      from_words(tensor.layout,
                 {reinterpret_cast<const std::uint32_t*>(piece.data()), piece.size() / width},
                 converted);
      piece = converted;
    }
    array.write(at, piece);
  };
  if (element_count(tensor.shape) > 0) {
    co_await tensor.context().queue.read(tensor.range, sink);
  }
}

Json described(DType dtype, const Shape& shape) {
  return {{"dtype", to_string(dtype)}, {"shape", shape}};
}

}  // namespace

HostArray::HostArray(DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_) * size_of(dtype)) {
  Object array = host::new_array(size_);
  if (array == nullptr) {
    fail(ErrorCode::out_of_memory, "JavaScript has no room for a tensor of shape {}",
         to_string(shape_));
  }
  array_ = {array, host::release};
}

void HostArray::write(std::uint64_t at, std::span<const std::byte> piece) const {
  host::copy_out(array_.get(), at, piece.data(), std::min<std::uint64_t>(piece.size(), size_ - at));
}

Json HostArray::hand_over() const {
  host::retain(array_.get());
  Json json = described(dtype_, shape_);
  json["bytes"] = number_of(array_.get());
  return json;
}

Task<Tensors> take_tensors(ContextPtr context, const Json& described) {
  Tensors tensors;
  for (const auto& entry : described.items()) {
    try {
      tensors.emplace(entry.key(), co_await take_tensor(context, entry.value()));
    } catch (const Error& error) {
      throw prefixed(fmt::format("tensor {:?}", entry.key()), error);
    }
  }
  runtime::check_owner(context, tensors);
  co_return tensors;
}

Task<> settle(ContextPtr context, const Tensors& tensors) {
  if (!tensors.empty()) {
    co_await context->queue.settle();
  }
  for (const auto& entry : tensors) {
    if (const gpu::Failure failure = Access::state(entry.second).range.failure()) {
      throw Error(*failure);
    }
  }
}

Task<Json> give_tensors(ContextPtr context, Tensors tensors, const Json& stays) {
  std::map<std::string, HostArray> arrays;
  // All start before any is awaited, as each takes a round trip.
  std::list<Task<>> reads;
  for (const auto& [name, tensor] : tensors) {
    if (stays != true && std::ranges::count(stays, Json(name)) == 0) {
      arrays.try_emplace(name, tensor.dtype(), tensor.shape());
      reads.push_back(read_into(arrays.at(name), Access::state(tensor)));
    }
  }
  for (Task<>& read : reads) {
    co_await read;
  }
  co_await settle(context, tensors);
  Json all = Json::object();
  for (const auto& [name, tensor] : tensors) {
    Json& json = all[name] = described(tensor.dtype(), tensor.shape());
    if (arrays.contains(name)) {
      json = arrays.at(name).hand_over();
    } else {
      json.update({{"handle", give(tensor)},
                   {"storageDtype", to_string(tensor.storage_dtype())},
                   {"byteOffset", tensor.offset()},
                   {"byteLength", tensor.byte_size()}});
    }
  }
  co_return all;
}

}  // namespace wgk::web
