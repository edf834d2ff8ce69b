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

Task<> read_into(Object array, const TensorState& tensor) {
  const std::uint64_t size = element_count(tensor.shape) * size_of(tensor.layout.dtype);
  const std::size_t ratio = tensor.layout.element_bytes();
  std::vector<std::byte> converted;
  const gpu::Queue::Sink sink = [&](std::uint64_t at, std::span<const std::byte> piece) {
    if (!tensor.layout.is_direct()) {
      at = at / ratio * size_of(tensor.layout.dtype);
      converted.resize(piece.size() / ratio * size_of(tensor.layout.dtype));
      from_words(tensor.layout,
                 {reinterpret_cast<const std::uint32_t*>(piece.data()), piece.size() / ratio},
                 converted);
      piece = converted;
    }
    host::copy_out(array, at, piece.data(), std::min<std::uint64_t>(piece.size(), size - at));
  };
  if (size > 0) {
    co_await tensor.context().queue.read(tensor.range, sink);
  }
}

Json described(DType dtype, const Shape& shape) {
  return {{"dtype", to_string(dtype)}, {"shape", shape}};
}

Held new_array(DType dtype, const Shape& shape) {
  Object array = host::new_array(static_cast<double>(element_count(shape) * size_of(dtype)));
  if (array == nullptr) {
    fail(ErrorCode::out_of_memory,
         "JavaScript has no room for a tensor of shape {}; leave it on the GPU", to_string(shape));
  }
  return {array, host::release};
}

/// The answer's reader releases it.
Json hand_over(const Held& array) {
  host::retain(array.get());
  return number_of(array.get());
}

}  // namespace

Task<Tensors> take_tensors(ContextPtr context, const Json& described) {
  Tensors tensors;
  for (const auto& entry : described.items()) {
    try {
      tensors.emplace(entry.key(), co_await take_tensor(context, entry.value()));
    } catch (const Error& error) {
      throw prefixed(fmt::format("tensor {:?}", entry.key()), error);
    }
  }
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
  std::map<std::string, Held> arrays;
  // All start before any is awaited, as each takes a round trip.
  std::list<Task<>> reads;
  for (const auto& [name, tensor] : tensors) {
    if (stays != true && std::ranges::count(stays, Json(name)) == 0) {
      arrays[name] = new_array(tensor.dtype(), tensor.shape());
      reads.push_back(read_into(arrays[name].get(), Access::state(tensor)));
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
      json["bytes"] = hand_over(arrays[name]);
    } else {
      json.update({{"handle", give(tensor)},
                   {"storageDtype", to_string(tensor.storage_dtype())},
                   {"byteOffset", tensor.offset()},
                   {"byteLength", tensor.byte_size()}});
    }
  }
  co_return all;
}

Json give_bytes(const HostTensor& tensor) {
  const Held array = new_array(tensor.dtype, tensor.shape);
  host::copy_out(array.get(), 0, tensor.bytes.data(), tensor.bytes.size());
  Json json = described(tensor.dtype, tensor.shape);
  json["bytes"] = hand_over(array);
  return json;
}

}  // namespace wgk::web
