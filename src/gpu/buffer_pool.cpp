#include "gpu/buffer_pool.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/storage.hpp"

namespace wgk::gpu {
namespace {

constexpr std::size_t max_idle_buffers = 256;
constexpr std::uint64_t smallest_size = 256;
// Eight sizes a doubling waste at most an eighth.
constexpr std::uint64_t sizes_per_doubling = 8;

constexpr WGPUBufferUsage every_usage = WGPUBufferUsage_Storage | WGPUBufferUsage_Uniform |
                                        WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

}  // namespace

BufferPool::BufferPool(WGPUDevice device, std::uint64_t max_buffer_size, Queue& queue,
                       Statistics& statistics, std::uint64_t max_idle_bytes,
                       std::function<void()> on_free)
    : device_(device),
      max_buffer_size_(max_buffer_size),
      max_idle_bytes_(max_idle_bytes),
      queue_(queue),
      statistics_(statistics),
      on_free_(std::move(on_free)) {}

std::uint64_t BufferPool::size_class(std::uint64_t bytes) const {
  if (bytes > max_buffer_size_) {
    fail(ErrorCode::limit_exceeded, "{} bytes are more than the device's maxBufferSize of {}",
         bytes, max_buffer_size_);
  }
  const std::uint64_t step = std::max(smallest_size, std::bit_floor(bytes) / sizes_per_doubling);
  return std::min(round_up(bytes, step), max_buffer_size_ / 4 * 4);
}

BufferPtr BufferPool::take(std::uint64_t bytes, Contents contents) {
  const std::uint64_t size = size_class(bytes);
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const BufferPtr& buffer) {
    return contents != Contents::zeros && buffer->size == size &&
           (contents == Contents::from_shader || !queue_.is_pending(*buffer));
  });
  BufferPtr buffer;
  if (found == idle_.rend()) {
    buffer = create_buffer(device_, size, every_usage);
    queue_.add_in_flight(size);
    ++statistics_.buffers_created;
  } else {
    buffer = std::move(*found);
    idle_.erase(std::next(found).base());
    statistics_.pooled_bytes -= size;
  }
  statistics_.live_bytes += size;
  return buffer;
}

void BufferPool::give_back(BufferPtr buffer) {
  statistics_.live_bytes -= buffer->size;
  if (buffer->shared || buffer->is_single_use || buffer->created.error() != nullptr) {
    on_free_();
    return;
  }
  // Room is made first, so that a loop over one very large tensor still reuses its buffer.
  trim(max_idle_buffers - 1, max_idle_bytes_ - std::min(max_idle_bytes_, buffer->size));
  statistics_.pooled_bytes += buffer->size;
  idle_.push_back(std::move(buffer));
}

void BufferPool::trim(std::size_t count, std::uint64_t bytes) {
  while (idle_.size() > count || statistics_.pooled_bytes > bytes) {
    statistics_.pooled_bytes -= idle_.front()->size;
    idle_.erase(idle_.begin());
    on_free_();
  }
}

BufferPtr BufferPool::adopt(WGPUBuffer handle) {
  if (const auto known = shared_.find(handle); known != shared_.end()) {
    if (BufferPtr buffer = known->second.lock()) {
      return buffer;
    }
  }
  auto buffer = std::make_shared<Buffer>();
  wgpuBufferAddRef(handle);
  buffer->handle.reset(handle);
  buffer->size = wgpuBufferGetSize(handle);
  share(buffer);
  return buffer;
}

void BufferPool::share(const BufferPtr& buffer) {
  buffer->shared = true;
  shared_[buffer->handle.get()] = buffer;
  if (shared_.size() > sweep_at_) {
    std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * shared_.size();
  }
}

}  // namespace wgk::gpu
