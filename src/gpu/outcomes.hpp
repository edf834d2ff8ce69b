#pragma once

#include <deque>
#include <vector>

#include "core/task.hpp"
#include "gpu/work.hpp"

namespace wgk::gpu {

/// Buffers that the host can read, kept for reuse. One that is dropped while mapped is just freed.
class StagingPool {
 public:
  StagingPool(WGPUDevice device, std::uint64_t largest) : device_(device), largest_(largest) {}

  BufferPtr take(std::uint64_t bytes);
  /// Unmaps it.
  void give_back(BufferPtr buffer);
  void clear() { idle_.clear(); }

 private:
  WGPUDevice device_;
  std::uint64_t largest_;
  std::vector<BufferPtr> idle_;
};

/// The first failure among the bytes that `work` reads, or null.
Failure failed_input(const Work& work);

/// Marks the bytes that work writes as good or failed. A failure may be known only after more work
/// has been submitted, so all work from the first open question on is kept, to be marked again.
class Outcomes {
 public:
  struct Entry {
    WorkPtr work;
    Failure failure;       ///< Why it was not submitted.
    Signal answer;         ///< The device's, to its commands.
    BufferPtr alarm_copy;  ///< Being mapped, if the work has an alarm.
    Signal mapped;
  };

  explicit Outcomes(StagingPool& staging) : staging_(staging) {}

  /// In the order of the queue.
  void add(Entry entry);
  /// Takes in the answers that have come.
  void update();
  /// How many entries have had to wait for an answer so far.
  [[nodiscard]] std::uint64_t count() const { return closed_ + open_.size(); }
  /// Takes in the answers to the first `until` of those.
  Task<> settle(std::uint64_t until);

  /// Throws, once, the first failure that no read has reported.
  void report();
  /// Throws `failure`, which then counts as reported.
  [[noreturn]] void report(const Failure& failure);

 private:
  Failure late_failure(Entry& entry);
  void mark(const Entry& entry);

  StagingPool& staging_;
  std::deque<Entry> open_;
  std::uint64_t closed_ = 0;
  Failure unreported_;
};

}  // namespace wgk::gpu
