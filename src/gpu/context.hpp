#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/buffer_pool.hpp"
#include "gpu/internal.hpp"
#include "gpu/pipelines.hpp"

namespace wgk::gpu {

class Programs;
struct Program;
using ProgramPtr = std::shared_ptr<Program>;

/// All that the copies of a `Device` share. The lock guards everything that is not constant.
struct Context {
  /// `adapter` and `instance` may be null.
  Context(Owned<WGPUDevice> handle, WGPUAdapter adapter, WGPUInstance instance, Budget budget);

  /// Throws in an application's callback that has interrupted wgk, on any device, and after `fork`.
  [[nodiscard]] std::unique_lock<std::recursive_timed_mutex> lock();
  /// Returns a buffer to the pool. It never waits for the lock, since a callback may drop a tensor
  /// while its thread holds another device's.
  void give_back(BufferPtr buffer);
  [[nodiscard]] std::uint64_t limit(std::string_view name) const {
    return info.limits.find(name)->second;
  }

  void forget(const PipelinePtr& pipeline);

  /// Whether this process is a fork of the one that has the driver's threads.
  [[nodiscard]] bool is_inherited() const;

  unsigned forks_at_opening;
  /// Recursive because a tensor, which takes it to give back its buffer, may die under it.
  std::recursive_timed_mutex mutex;
  Owned<WGPUDevice> device;
  DeviceInfo info;
  Statistics statistics;
  Queue queue;
  BufferPool pool;
  Pipelines pipelines;
  LruCache<ProgramPtr> programs;

  std::function<PackagePtr(std::string_view)> catalog;
  /// By the address of a package that `Device::load` gave, which the entry keeps alive.
  LruCache<std::shared_ptr<Programs>> loaded;
  Chooser chooser;

  /// Given back while another thread held the lock. The next to take it pools them.
  std::vector<BufferPtr> returned;
  std::mutex returned_mutex;
};

using ContextPtr = std::shared_ptr<Context>;

ContextPtr make_context(Owned<WGPUDevice> handle, WGPUAdapter adapter, WGPUInstance instance,
                        const DeviceOptions& options);

/// A buffer that is in use. One from the pool goes back there when the lease ends.
class Lease {
 public:
  Lease(ContextPtr context, std::uint64_t bytes, Contents contents);
  Lease(ContextPtr context, WGPUBuffer callers_buffer);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  [[nodiscard]] const ContextPtr& context() const { return context_; }
  [[nodiscard]] const BufferPtr& buffer() const { return buffer_; }

 private:
  ContextPtr context_;
  BufferPtr buffer_;
  bool from_pool_;
};

using LeasePtr = std::shared_ptr<const Lease>;

}  // namespace wgk::gpu
