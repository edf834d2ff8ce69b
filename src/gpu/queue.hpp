#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "gpu/backend.hpp"
#include "gpu/outcomes.hpp"
#include "wgk/device_options.hpp"

namespace wgk::gpu {

/// The calls that wait for a submit, and the transfers that are ordered with them. Only what
/// returns a `Task` ever waits.
///
/// Work that fails is left out of its submit, with all that depends on it. The bytes that it would
/// have written then carry the failure, which a read throws.
class Queue {
 public:
  /// Takes the bytes of a read, a piece at a time, in order.
  using Sink = std::function<void(std::uint64_t offset, std::span<const std::byte> piece)>;

  /// `instance` may be null.
  Queue(WGPUInstance instance, const backend::OpenDevice& device, const DeviceInfo& info,
        Statistics& statistics);

  void push(WorkPtr work);
  [[nodiscard]] bool is_pending(const Buffer& buffer) const { return buffer.last_batch == batch_; }
  /// Counts memory that only finished work gives back.
  void add_in_flight(std::uint64_t bytes) { bytes_in_flight_ += bytes; }
  /// Keeps memory bounded however many calls are made without a read. Await it after each.
  Task<> keep_up();
  /// Submits the pending work. Only a lost device makes it throw.
  Task<> flush();
  /// Flushes, and waits to hear what the device refuses and which alarms are raised.
  Task<> settle();
  /// Flushes, and waits until the GPU is idle.
  Task<> drain();
  /// Throws, once, the first failure of work that no read has reported.
  void report_failure() { outcomes_.report(); }
  void free_staging() { staging_.clear(); }

  /// `bytes` may be up to 3 short of the range; a write pads with zeros.
  Task<> write(Range range, std::span<const std::byte> bytes);
  /// A few whole words, to a buffer that no pending work uses.
  void write_now(const Range& range, std::span<const std::byte> bytes);
  Task<> read(Range range, Sink sink);

  [[nodiscard]] const backend::Events& events() const { return events_; }
  /// Completes once all that is submitted has run.
  [[nodiscard]] Signal when_done() const;
  /// Throws what would make `work` fail now.
  void check_runnable(const Work& work) const;
  /// Throws if the device refuses the commands of `work`, as for a binding that is smaller than
  /// its shader's type. It submits them, with no workgroups.
  Task<> rehearse(WorkPtr work);
  /// For commands that the device has not refused, from work that is runnable. Any others would end
  /// the process.
  Signal submit(std::span<const WGPUCommandBuffer> commands);

  [[nodiscard]] WGPUQueue handle() const { return handle_.get(); }

 private:
  void submit_pending();
  Task<> limit_submissions(std::size_t most);
  void check_buffers(std::span<const WorkPtr> batch) const;
  Signal run(std::span<const WorkPtr> batch, Workgroups workgroups = Workgroups::all);
  void run_alone(const WorkPtr& work);

  WGPUDevice device_;
  Owned<WGPUQueue> handle_;
  backend::Events events_;
  Statistics& statistics_;
  std::uint64_t max_piece_bytes_;
  bool is_software_;
  StagingPool staging_;
  Outcomes outcomes_{staging_};

  std::vector<WorkPtr> pending_;
  std::size_t pending_dispatches_ = 0;
  std::size_t staged_writes_ = 0;
  std::uint64_t batch_ = 1;

  std::deque<Signal> submissions_;
  std::uint64_t bytes_in_flight_ = 0;
};

}  // namespace wgk::gpu
