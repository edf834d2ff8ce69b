#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "gpu/waiter.hpp"
#include "gpu/work.hpp"
#include "wgk/device.hpp"

namespace wgk::gpu {

/// The calls that wait for a submit, and the transfers that are ordered with them.
///
/// Work that fails is left out of its submit, with all that depends on it. The bytes that it would
/// have written then carry the failure, which a read throws.
class Queue {
 public:
  /// `instance` may be null.
  Queue(WGPUInstance instance, WGPUDevice device, const DeviceInfo& info, Statistics& statistics);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  void push(WorkPtr work);
  [[nodiscard]] bool is_pending(const Buffer& buffer) const { return buffer.last_batch == batch_; }
  /// Submits the pending work. Only a lost device or an `Interruption` makes it throw.
  void flush();
  /// Flushes, and waits until the GPU is idle.
  void drain();
  /// Throws, once, the first failure of work that no read has reported.
  void report_failure();

  /// `bytes` may be up to 3 short of the range; a write pads with zeros.
  void write(const Range& range, std::span<const std::byte> bytes);
  void read(const Range& range, std::span<std::byte> bytes);

  /// Counts memory that only finished work gives back, and drains when there is much of it.
  void add_in_flight(std::uint64_t bytes);

  /// Must come before creating an encoder or a pipeline, either of which would tell of a lost
  /// device through the callback alone.
  void check_alive() const { waiter_.check_alive(); }
  /// Throws what would make `work` fail now.
  void check_runnable(const Work& work) const;
  /// Throws if the device refuses the commands of `work`, as for a binding that is smaller than
  /// its shader's type. It submits them, with no workgroups.
  void rehearse(const WorkPtr& work);
  /// For commands that were encoded without error, from work that is runnable. Any others would end
  /// the process.
  void submit(std::span<const WGPUCommandBuffer> commands);

  [[nodiscard]] WGPUQueue handle() const { return handle_.get(); }

 private:
  void submit_pending();
  void limit_submissions(std::size_t most);
  [[nodiscard]] bool is_sound(std::span<const WorkPtr> batch) const;
  void run(std::span<const WorkPtr> batch);
  void run_alone(const WorkPtr& work);
  void read_chunk(const Range& range, std::span<std::byte> bytes);

  WGPUDevice device_;
  Owned<WGPUQueue> handle_;
  Waiter waiter_;
  Statistics& statistics_;
  std::uint64_t chunk_bytes_;
  bool is_software_;
  BufferPtr staging_;

  std::vector<WorkPtr> pending_;
  std::size_t pending_dispatches_ = 0;
  std::size_t staged_writes_ = 0;
  std::uint64_t batch_ = 1;

  std::deque<Status> submissions_;
  std::uint64_t bytes_in_flight_ = 0;
  Failure unreported_;
};

}  // namespace wgk::gpu
