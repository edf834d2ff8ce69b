#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "gpu/queue.hpp"

namespace wgk::gpu {

/// What a new buffer's first contents come from.
enum class Contents {
  zeros,        ///< A fresh buffer.
  from_shader,  ///< Any buffer: dispatches run in order, so pending calls may still use it.
  from_host,    ///< One that no pending call uses, because a write would overtake that call.
};

/// Every buffer that tensors and scratch live in.
class BufferPool {
 public:
  /// `on_free` must drop the bind groups that are kept, or the memory would stay taken.
  BufferPool(WGPUDevice device, std::uint64_t max_buffer_size, Queue& queue, Statistics& statistics,
             std::uint64_t max_idle_bytes, std::function<void()> on_free);

  /// A buffer of at least `bytes`, to be given back.
  BufferPtr take(std::uint64_t bytes, Contents contents);
  void give_back(BufferPtr buffer);
  /// A buffer's memory stays taken until the queue has drained.
  void free_idle() { trim(0, 0); }

  /// The one `Buffer` that stands for a handle of the caller's, so that aliases are noticed.
  BufferPtr adopt(WGPUBuffer handle);
  /// Notes that the caller is about to get this buffer's handle.
  void share(const BufferPtr& buffer);

 private:
  [[nodiscard]] std::uint64_t size_class(std::uint64_t bytes) const;
  void trim(std::size_t count, std::uint64_t bytes);

  WGPUDevice device_;
  std::uint64_t max_buffer_size_;
  std::uint64_t max_idle_bytes_;
  Queue& queue_;
  Statistics& statistics_;
  std::vector<BufferPtr> idle_;  ///< The most recently used last.
  std::unordered_map<WGPUBuffer, std::weak_ptr<Buffer>> shared_;
  std::size_t sweep_at_ = 0;
  std::function<void()> on_free_;
};

}  // namespace wgk::gpu
