#include "gpu/buffer.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/backend.hpp"

namespace wgk::gpu {

BufferPtr create_buffer(WGPUDevice device, std::uint64_t size, WGPUBufferUsage usage) {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = size};
  auto buffer = std::make_shared<Buffer>();
  buffer->size = size;
  buffer->created = backend::checked(
      device, [&] { buffer->handle.reset(wgpuDeviceCreateBuffer(device, &descriptor)); });
  buffer->check_created();
  return buffer;
}

void Buffer::check_created() const {
  if (const Error* error = created.error()) {
    fail(error->code(), "cannot allocate {} bytes: {}", size, error->what());
  }
}

Signal map_staging(const Buffer& buffer, std::uint64_t size, WGPUMapMode mode) {
  const auto receive = [](WGPUMapAsyncStatus status, WGPUStringView, void* signal, void*) {
    Signal::claim(signal).complete(
        status == WGPUMapAsyncStatus_Success
            ? std::nullopt
            : std::optional(
                  Error(ErrorCode::device_lost, "cannot copy to or from the device: it is lost")));
  };
  const Signal mapped(Signal::Source::device);
  wgpuBufferMapAsync(
      buffer.handle.get(), mode, 0, size,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = mapped.lend()});
  return mapped;
}

bool Range::overlaps(const Range& other) const {
  return buffer == other.buffer && offset < other.offset + other.size &&
         other.offset < offset + size;
}

Failure Range::failure() const {
  for (const Buffer::FailedBytes& bytes : buffer->failed) {
    if (std::max(bytes.begin, offset) < std::min(bytes.end, offset + size)) {
      return bytes.failure;
    }
  }
  return nullptr;
}

void Range::set_failure(const Failure& failure) const {
  const std::uint64_t end = offset + size;
  std::vector<Buffer::FailedBytes> failed;
  for (const Buffer::FailedBytes& bytes : buffer->failed) {
    if (bytes.begin < offset) {
      failed.push_back({bytes.begin, std::min(bytes.end, offset), bytes.failure});
    }
    if (bytes.end > end) {
      failed.push_back({std::max(bytes.begin, end), bytes.end, bytes.failure});
    }
  }
  if (failure) {
    failed.push_back({offset, end, failure});
  }
  buffer->failed = std::move(failed);
}

}  // namespace wgk::gpu
