#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/lru_cache.hpp"
#include "core/parallel.hpp"
#include "gpu/buffer_pool.hpp"
#include "gpu/pipelines.hpp"
#include "package/catalog.hpp"
#include "plan/planner.hpp"
#include "runtime/budget.hpp"

namespace wgk::runtime {

using gpu::BufferPtr;
using gpu::Contents;
using gpu::Range;
using gpu::WorkPtr;

class Programs;
struct Program;
using ProgramPtr = std::shared_ptr<Program>;

/// A program's work on certain buffers.
struct BoundWork {
  std::weak_ptr<const void> program;  ///< Keeps another from taking its address.
  std::vector<WorkPtr> pieces;
};

/// All that the copies of a `Device` share. The mutex guards everything that is not constant.
struct Context {
  /// `adapter` and `instance` may be null.
  Context(gpu::backend::OpenDevice opened, WGPUAdapter adapter, WGPUInstance instance,
          Budget its_budget);

  /// Completes `info`. Await it once, before any other use.
  Task<> measure();
  /// Pending calls may write to the application's buffers, so they still run. Await it last.
  Task<> close();
  Task<> trim();

  /// Returns a buffer to the pool. It never waits for the mutex, since a callback may drop a tensor
  /// while its thread holds another device's.
  void give_back(BufferPtr buffer);
  /// Pools what was given back while another thread held the mutex.
  void collect();

  [[nodiscard]] WGPUDevice handle() const { return device.handle.get(); }
  [[nodiscard]] std::uint64_t limit(std::string_view name) const {
    return info.limits.find(name)->second;
  }
  /// Whether this process is a fork of the one that has the driver's threads.
  [[nodiscard]] bool is_inherited() const { return gpu::backend::fork_count() != forks_at_opening; }

  unsigned forks_at_opening;
  Budget budget;
  /// Recursive because a tensor, which takes it to give back its buffer, may die under it.
  std::recursive_timed_mutex mutex;
  gpu::backend::OpenDevice device;
  DeviceInfo info;
  Statistics statistics;
  gpu::Queue queue;
  gpu::BufferPool pool;
  gpu::Pipelines pipelines;
  LruCache<ProgramPtr> programs;
  /// A loop meets the same buffers again, and bind groups are most of a call's cost. This is for
  /// the pool's own buffers, and is emptied when one goes, so that it holds back no memory.
  LruCache<BoundWork> bound_work;

  package::Catalog catalog = package::Catalog::builtin();
  /// By the address of a package, which the entry keeps alive.
  LruCache<std::shared_ptr<Programs>> loaded;
  plan::Chooser chooser;
  std::size_t choosers_set = 0;  ///< A model's recordings serve only the chooser that made them.
  /// Set where an allocation would succeed and then end the process, as on a software adapter.
  std::uint64_t memory_bytes = UINT64_MAX;
  std::unique_ptr<Parallel> parallel = std::make_unique<Parallel>();
  /// A platform's faster form of `queue.write`, and the buffers that it keeps.
  Task<> (*write_large)(Context&, Range, std::span<const std::byte>) = nullptr;
  std::deque<BufferPtr> write_staging;

  std::vector<BufferPtr> returned;
  std::mutex returned_mutex;
};

using ContextPtr = std::shared_ptr<Context>;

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

/// Short of memory, it frees the idle buffers and tries again.
Task<LeasePtr> lease(const ContextPtr& context, std::uint64_t bytes, Contents contents);
/// All or none. A failure says how many bytes `what` needs.
Task<std::vector<LeasePtr>> lease_all(const ContextPtr& context, std::vector<std::uint64_t> sizes,
                                      Contents contents, std::string what);

}  // namespace wgk::runtime
