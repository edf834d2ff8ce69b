#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "gpu/budget.hpp"
#include "gpu/lru_cache.hpp"
#include "gpu/queue.hpp"

namespace wgk::gpu {

/// What a new buffer's first contents come from.
enum class Contents {
  zeros,        ///< A fresh buffer.
  from_shader,  ///< Any buffer: dispatches run in order, so pending calls may still use it.
  from_host,    ///< One that no pending call uses, because a write would overtake that call.
};

/// A program's work on certain buffers.
struct BoundWork {
  std::weak_ptr<const void> program;  ///< Keeps another from taking its address.
  std::vector<WorkPtr> pieces;
};

/// Every buffer that tensors and scratch live in.
class BufferPool {
 public:
  BufferPool(WGPUDevice device, std::uint64_t max_buffer_size, Queue& queue, Statistics& statistics,
             const Budget& budget);

  /// A buffer of at least `bytes`, to be given back.
  BufferPtr take(std::uint64_t bytes, Contents contents);
  void give_back(BufferPtr buffer);
  /// Drains the queue too, because a buffer's memory stays taken until its work is done.
  void free_idle();

  /// The one `Buffer` that stands for a handle of the caller's, so that aliases are noticed.
  BufferPtr adopt(WGPUBuffer handle);
  /// Notes that the caller is about to get this buffer's handle.
  void share(const BufferPtr& buffer);

  /// A loop meets the same buffers again, and bind groups are most of a call's cost. The cache is
  /// for the pool's own buffers, and is emptied when one goes, so that it holds back no memory.
  LruCache<BoundWork>& bound_work() { return bound_work_; }

 private:
  [[nodiscard]] std::uint64_t size_class(std::uint64_t bytes) const;
  BufferPtr create(std::uint64_t size);
  void trim(std::size_t count, std::uint64_t bytes);

  WGPUDevice device_;
  std::uint64_t max_buffer_size_;
  std::uint64_t max_idle_bytes_;
  Queue& queue_;
  Statistics& statistics_;
  std::vector<BufferPtr> idle_;  ///< The most recently used last.
  std::unordered_map<WGPUBuffer, std::weak_ptr<Buffer>> shared_;
  std::size_t sweep_at_ = 0;
  LruCache<BoundWork> bound_work_;
};

}  // namespace wgk::gpu
