#include "gpu/queue.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/interruption.hpp"
#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

// These keep memory bounded however many calls are made without a read.
constexpr std::size_t max_pending_dispatches = 512;
constexpr std::size_t max_staged_writes = 512;
constexpr std::size_t max_submissions_in_flight = 4;
constexpr std::uint64_t max_bytes_in_flight = std::uint64_t{256} << 20;
// Transfers go in pieces, so that staging memory does not grow with the tensor.
constexpr std::uint64_t max_chunk_bytes = std::uint64_t{32} << 20;

template <class Visit>
void for_each_buffer(const Work& work, Visit visit) {
  for (const Range& range : work.reads) {
    visit(*range.buffer);
  }
  for (const Range& range : work.writes) {
    visit(*range.buffer);
  }
}

// Only the caller can spoil a buffer.
void check_buffer(WGPUDevice device, const Buffer& buffer) {
  if (!buffer.shared) {
    return;
  }
  if (const std::optional<Error> fault = native::find_fault(device, buffer.handle.get())) {
    throw Error(*fault);
  }
}

Failure failed_input(const Work& work) {
  for (const Range& range : work.reads) {
    if (Failure failure = range.failure()) {
      return failure;
    }
  }
  return nullptr;
}

}  // namespace

Queue::Queue(WGPUInstance instance, WGPUDevice device, const DeviceInfo& info,
             Statistics& statistics)
    : device_(device),
      handle_(wgpuDeviceGetQueue(device)),
      waiter_(instance, device),
      statistics_(statistics),
      chunk_bytes_(std::min(max_chunk_bytes, std::bit_floor(info.limits.at("maxBufferSize")))),
      is_software_(info.is_software) {}

// Pending calls may write to the caller's buffers, so they still run.
Queue::~Queue() {
  const Interruption none(nullptr);
  try {
    drain();
  } catch (const Error&) {
    if (!waiter_.still_reports(when_done(handle()))) {
      native::never_release(device_);
    }
  }
}

void Queue::push(WorkPtr work) {
  for_each_buffer(*work, [&](Buffer& buffer) { buffer.last_batch = batch_; });
  pending_dispatches_ += std::max<std::size_t>(work->dispatches.size(), 1);
  pending_.push_back(std::move(work));
  if (pending_dispatches_ >= max_pending_dispatches) {
    flush();
  }
}

void Queue::flush() {
  // Lavapipe's submit waits for the one before, where nothing could interrupt it.
  if (is_software_ && Interruption::is_possible()) {
    limit_submissions(0);
  }
  submit_pending();
  limit_submissions(max_submissions_in_flight);
}

void Queue::submit_pending() {
  const std::vector<WorkPtr> batch = std::exchange(pending_, {});
  pending_dispatches_ = 0;
  ++batch_;
  // Before the buffers are checked, because a callback may destroy one.
  waiter_.poll();
  if (!batch.empty()) {
    try {
      if (is_sound(batch)) {
        run(batch);
        return;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the culprit is found below.
    }
    for (const WorkPtr& work : batch) {
      run_alone(work);
    }
    check_alive();
  }
  if (staged_writes_ > 0) {
    submit({});
  }
}

bool Queue::is_sound(std::span<const WorkPtr> batch) const {
  std::vector<WGPUBuffer> shared;
  for (const WorkPtr& work : batch) {
    if (failed_input(*work)) {
      return false;
    }
    for_each_buffer(*work, [&](const Buffer& buffer) {
      if (buffer.shared && std::ranges::find(shared, buffer.handle.get()) == shared.end()) {
        shared.push_back(buffer.handle.get());
      }
    });
  }
  return std::ranges::none_of(
      shared, [&](WGPUBuffer buffer) { return native::find_fault(device_, buffer).has_value(); });
}

void Queue::run(std::span<const WorkPtr> batch) {
  const Owned<WGPUCommandBuffer> commands = encode(device_, batch);
  submit(std::array{commands.get()});
  for (const WorkPtr& work : batch) {
    statistics_.dispatches += work->dispatches.size();
    for (const Range& range : work->writes) {
      range.set_failure(nullptr);
    }
  }
}

void Queue::run_alone(const WorkPtr& work) {
  Failure failure = failed_input(*work);
  if (!failure) {
    try {
      check_runnable(*work);
      run({&work, 1});
      return;
    } catch (const Error& error) {
      failure = std::make_shared<Error>(prefixed(work->name, error));
      unreported_ = unreported_ ? unreported_ : failure;
    }
  }
  for (const Range& range : work->writes) {
    range.set_failure(failure);
  }
}

void Queue::submit(std::span<const WGPUCommandBuffer> commands) {
  // Encoding can lose the device, which no scope hears of.
  check_alive();
  const CallbackZone zone;
  wgpuQueueSubmit(handle(), commands.size(), commands.data());
  submissions_.push_back(when_done(handle()));
  staged_writes_ = 0;
  ++statistics_.submits;
}

// Apart from the submit, so that an interruption finds no batch half done.
void Queue::limit_submissions(std::size_t most) {
  while (submissions_.size() > most) {
    if (*submissions_.front() == 0) {
      waiter_.wait_for(submissions_.front());
    }
    submissions_.pop_front();
  }
}

void Queue::drain() {
  flush();
  waiter_.wait_for(when_done(handle()));
  submissions_.clear();
  bytes_in_flight_ = 0;
}

void Queue::report_failure() {
  if (const Failure failure = std::exchange(unreported_, nullptr)) {
    throw Error(*failure);
  }
}

void Queue::add_in_flight(std::uint64_t bytes) {
  if (bytes_in_flight_ > max_bytes_in_flight) {
    drain();
  }
  bytes_in_flight_ += bytes;
}

void Queue::check_runnable(const Work& work) const {
  check_alive();
  if (const Failure failure = failed_input(work)) {
    throw Error(*failure);
  }
  for_each_buffer(work, [&](const Buffer& buffer) { check_buffer(device_, buffer); });
}

// wgpu-native never frees a command buffer that is finished and not submitted.
void Queue::rehearse(const WorkPtr& work) {
  waiter_.poll();
  for_each_buffer(*work, [&](const Buffer& buffer) { check_buffer(device_, buffer); });
  const Owned<WGPUCommandBuffer> commands = encode(device_, {&work, 1}, Workgroups::none);
  submit(std::array{commands.get()});
  limit_submissions(max_submissions_in_flight);
}

void Queue::write(const Range& range, std::span<const std::byte> bytes) {
  // A queue's writes run before the next submit, so before any pending call.
  if (is_pending(*range.buffer) || staged_writes_ >= max_staged_writes) {
    flush();
  }
  check_alive();
  check_buffer(device_, *range.buffer);
  const auto write_at = [&](std::uint64_t at, std::span<const std::byte> piece) {
    add_in_flight(piece.size());
    ErrorScope scope(device_);
    wgpuQueueWriteBuffer(handle(), range.buffer->handle.get(), range.offset + at, piece.data(),
                         piece.size());
    scope.check("cannot write to the device");
    ++staged_writes_;
  };
  const std::uint64_t whole_words = bytes.size() / 4 * 4;
  for (std::uint64_t at = 0; at < whole_words; at += chunk_bytes_) {
    write_at(at, bytes.subspan(at, std::min(chunk_bytes_, whole_words - at)));
  }
  if (whole_words < range.size) {
    std::array<std::byte, 4> last_word{};
    std::ranges::copy(bytes.subspan(whole_words), last_word.begin());
    write_at(whole_words, last_word);
  }
  range.set_failure(nullptr);
}

void Queue::read(const Range& range, std::span<std::byte> bytes) {
  const std::uint64_t wanted = std::min(chunk_bytes_, std::bit_ceil(range.size));
  if (!staging_ || staging_->size < wanted) {
    staging_ = create_buffer(device_, wanted, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    ++statistics_.buffers_created;
  }
  for (std::uint64_t at = 0; at < range.size; at += chunk_bytes_) {
    const std::uint64_t size = std::min(chunk_bytes_, range.size - at);
    read_chunk({range.buffer, range.offset + at, size},
               bytes.subspan(at, std::min<std::uint64_t>(size, bytes.size() - at)));
  }
}

void Queue::read_chunk(const Range& range, std::span<std::byte> bytes) {
  const Range staged{staging_, 0, range.size};
  push(std::make_shared<Work>(
      Work{.name = "cannot read a tensor", .reads = {range}, .writes = {staged}, .is_copy = true}));
  flush();
  if (const Failure failure = staged.failure()) {
    unreported_ = unreported_ == failure ? nullptr : unreported_;
    throw Error(*failure);
  }
  // A wait that throws leaves the map pending, so the buffer is kept only after one that ends.
  staging_ = nullptr;
  WGPUBuffer staging = staged.buffer->handle.get();
  if (waiter_.wait_for(map_for_reading(device_, staging, range.size)) !=
      WGPUMapAsyncStatus_Success) {
    fail(ErrorCode::device_lost, "cannot read from the device: it is lost");
  }
  const void* mapped = wgpuBufferGetConstMappedRange(staging, 0, range.size);
  std::copy_n(static_cast<const std::byte*>(mapped), bytes.size(), bytes.data());
  wgpuBufferUnmap(staging);
  staging_ = staged.buffer;
  submissions_.clear();
  bytes_in_flight_ = 0;
}

}  // namespace wgk::gpu
