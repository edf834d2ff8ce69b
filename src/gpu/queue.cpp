#include "gpu/queue.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "gpu/callback_zone.hpp"
#include "gpu/check.hpp"

namespace wgk::gpu {
namespace {

constexpr std::size_t max_pending_dispatches = 512;
constexpr std::size_t max_staged_writes = 512;
constexpr std::size_t max_submissions_in_flight = 4;
constexpr std::uint64_t max_bytes_in_flight = std::uint64_t{128} << 20;
// Transfers go in pieces, so that staging memory does not grow with the tensor, and so that the GPU
// copies one piece while the host takes the one before.
constexpr std::uint64_t least_piece_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t most_piece_bytes = std::uint64_t{8} << 20;
constexpr std::size_t pieces_in_flight = 4;

template <class Visit>
void for_each_buffer(const Work& work, Visit visit) {
  for (const Range& range : work.reads) {
    visit(*range.buffer);
  }
  for (const Range& range : work.writes) {
    visit(*range.buffer);
  }
}

}  // namespace

Queue::Queue(WGPUInstance instance, const backend::OpenDevice& device, const DeviceInfo& info,
             Statistics& statistics)
    : device_(device.handle.get()),
      handle_(wgpuDeviceGetQueue(device_)),
      events_(instance, device),
      statistics_(statistics),
      max_piece_bytes_(std::min(most_piece_bytes, std::bit_floor(info.limits.at("maxBufferSize")))),
      is_software_(info.is_software),
      staging_(device_, max_piece_bytes_) {}

void Queue::push(WorkPtr work) {
  for_each_buffer(*work, [&](Buffer& buffer) { buffer.last_batch = batch_; });
  pending_dispatches_ += std::max<std::size_t>(work->dispatches.size(), 1);
  pending_.push_back(std::move(work));
}

Task<> Queue::keep_up() {
  if (bytes_in_flight_ > max_bytes_in_flight) {
    co_await drain();
  } else if (pending_dispatches_ >= max_pending_dispatches || staged_writes_ >= max_staged_writes) {
    co_await flush();
  }
}

Task<> Queue::flush() {
  // Lavapipe's submit would block until the one before has run.
  co_await limit_submissions(is_software_ ? 0 : max_submissions_in_flight);
  submit_pending();
}

void Queue::submit_pending() {
  // Before the buffers are checked, because a callback may destroy one.
  events_.run_callbacks();
  outcomes_.update();
  const std::vector<WorkPtr> batch = std::exchange(pending_, {});
  pending_dispatches_ = 0;
  ++batch_;
  if (!batch.empty()) {
    try {
      if (std::ranges::none_of(
              batch, [](const WorkPtr& work) { return failed_input(*work) != nullptr; })) {
        run(batch);
        return;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the culprit is found below.
    }
    for (const WorkPtr& work : batch) {
      run_alone(work);
    }
  }
  events_.check_alive();
  if (staged_writes_ > 0) {
    submit({});
  }
}

// Only the caller can spoil a buffer.
void Queue::check_buffers(std::span<const WorkPtr> batch) const {
  std::vector<const Buffer*> seen;
  for (const WorkPtr& work : batch) {
    for_each_buffer(*work, [&](const Buffer& buffer) {
      if (!buffer.shared || std::ranges::count(seen, &buffer) != 0) {
        return;
      }
      seen.push_back(&buffer);
      if (const std::optional<Error> fault = backend::find_fault(device_, buffer.handle.get())) {
        throw Error(*fault);
      }
    });
  }
}

Signal Queue::run(std::span<const WorkPtr> batch, Workgroups workgroups) {
  events_.check_alive();
  check_buffers(batch);
  std::vector<BufferPtr> alarm_copies;
  for (const WorkPtr& work : batch) {
    if (work->alarm && workgroups == Workgroups::all) {
      alarm_copies.push_back(staging_.take(work->alarm->buffer->size));
    }
  }
  Owned<WGPUCommandBuffer> commands;
  throw_if_refused(
      backend::checked(device_,
                       [&] { commands = encode(device_, batch, alarm_copies, workgroups); }),
      "the device refused the commands");
  Signal answer = submit(std::array{commands.get()});
  if (workgroups == Workgroups::none) {
    return answer;
  }
  auto copy = alarm_copies.begin();
  for (const WorkPtr& work : batch) {
    statistics_.dispatches += work->dispatches.size();
    Outcomes::Entry entry{.work = work, .answer = answer};
    if (work->alarm) {
      entry.alarm_copy = *copy++;
      entry.mapped = map_staging(*entry.alarm_copy, work->alarm->buffer->size);
    }
    outcomes_.add(std::move(entry));
  }
  return answer;
}

void Queue::run_alone(const WorkPtr& work) {
  Failure failure = failed_input(*work);
  if (!failure) {
    try {
      run({&work, 1});
      return;
    } catch (const Error& error) {
      failure = std::make_shared<Error>(prefixed(work->name, error));
    }
  }
  outcomes_.add({.work = work, .failure = failure});
}

Signal Queue::submit(std::span<const WGPUCommandBuffer> commands) {
  // Encoding can lose the device, which no scope hears of.
  events_.check_alive();
  const CallbackZone zone;
  Signal answer = backend::submit(device_, handle(), commands);
  submissions_.push_back(when_done());
  staged_writes_ = 0;
  ++statistics_.submits;
  return answer;
}

Signal Queue::when_done() const {
  const Signal done(Signal::Source::device);
  const auto receive = [](WGPUQueueWorkDoneStatus, void* signal, void*) {
    Signal::claim(signal).complete();
  };
  wgpuQueueOnSubmittedWorkDone(
      handle(),
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = done.lend()});
  return done;
}

Task<> Queue::limit_submissions(std::size_t most) {
  while (submissions_.size() > most) {
    const Signal oldest = submissions_.front();
    co_await oldest;
    std::erase_if(submissions_, [](const Signal& done) { return done.is_complete(); });
  }
}

Task<> Queue::settle() {
  co_await flush();
  co_await outcomes_.settle(outcomes_.count());
}

Task<> Queue::drain() {
  co_await flush();
  // The application may have submitted work of its own.
  submissions_.push_back(when_done());
  co_await limit_submissions(0);
  co_await outcomes_.settle(outcomes_.count());
  bytes_in_flight_ = 0;
}

void Queue::check_runnable(const Work& work) const {
  events_.check_alive();
  if (const Failure failure = failed_input(work)) {
    throw Error(*failure);
  }
  const WorkPtr borrowed(WorkPtr(), &work);
  check_buffers({&borrowed, 1});
}

// wgpu-native never frees a command buffer that is finished and not submitted.
Task<> Queue::rehearse(WorkPtr work) {
  co_await limit_submissions(max_submissions_in_flight);
  events_.run_callbacks();
  const Signal answer = run({&work, 1}, Workgroups::none);
  co_await answer;
  throw_if_refused(answer, "the device refused the commands");
}

void Queue::write_now(const Range& range, std::span<const std::byte> bytes) {
  const auto work =
      std::make_shared<const Work>(Work{.name = "cannot write to the device", .writes = {range}});
  check_runnable(*work);
  const Signal answer = backend::checked(device_, [&] {
    wgpuQueueWriteBuffer(handle(), range.buffer->handle.get(), range.offset, bytes.data(),
                         bytes.size());
  });
  throw_if_refused(answer, work->name);
  outcomes_.add({.work = work, .answer = answer});
  bytes_in_flight_ += bytes.size();
  ++staged_writes_;
}

Task<> Queue::write(Range range, std::span<const std::byte> bytes) {
  // A queue's writes run before the next submit, so before any pending call.
  if (is_pending(*range.buffer)) {
    co_await flush();
  }
  const std::uint64_t whole_words = bytes.size() / 4 * 4;
  for (std::uint64_t at = 0; at < whole_words; at += max_piece_bytes_) {
    co_await keep_up();
    const auto piece = bytes.subspan(at, std::min(max_piece_bytes_, whole_words - at));
    write_now({range.buffer, range.offset + at, piece.size()}, piece);
  }
  if (whole_words < range.size) {
    co_await keep_up();
    std::array<std::byte, 4> last_word{};
    std::ranges::copy(bytes.subspan(whole_words), last_word.begin());
    write_now({range.buffer, range.offset + whole_words, 4}, last_word);
  }
}

Task<> Queue::read(Range range, Sink sink) {
  if (range.buffer->recorded_alarm) {
    push(std::make_shared<Work>(Work{.name = "cannot read a tensor",
                                     .reads = {range},
                                     .writes = {range},
                                     .alarm = range.buffer->recorded_alarm}));
  }
  const std::uint64_t piece_bytes = std::min(
      max_piece_bytes_, std::max(least_piece_bytes, std::bit_ceil(range.size / pieces_in_flight)));
  std::deque<std::pair<Range, Signal>> pieces;
  // Work that is submitted while this waits cannot have a part in these bytes.
  std::uint64_t earlier = 0;
  for (std::uint64_t asked = 0, taken = 0; taken < range.size; pieces.pop_front()) {
    for (; asked < range.size && pieces.size() < pieces_in_flight; asked += piece_bytes) {
      const Range from{range.buffer, range.offset + asked,
                       std::min(piece_bytes, range.size - asked)};
      const Range staged{staging_.take(from.size), 0, from.size};
      push(std::make_shared<Work>(Work{
          .name = "cannot read a tensor", .reads = {from}, .writes = {staged}, .is_copy = true}));
      co_await flush();
      earlier = outcomes_.count();
      pieces.emplace_back(staged,
                          staged.failure() ? Signal() : map_staging(*staged.buffer, staged.size));
    }
    const Range staged = pieces.front().first;
    const Signal mapped = pieces.front().second;
    co_await mapped;
    co_await outcomes_.settle(earlier);
    if (const Failure failure = staged.failure()) {
      outcomes_.report(failure);
    }
    if (const Error* error = mapped.error()) {
      throw Error(*error);
    }
    const void* bytes = wgpuBufferGetConstMappedRange(staged.buffer->handle.get(), 0, staged.size);
    sink(taken, {static_cast<const std::byte*>(bytes), static_cast<std::size_t>(staged.size)});
    staging_.give_back(staged.buffer);
    taken += staged.size;
  }
  bytes_in_flight_ = 0;
}

}  // namespace wgk::gpu
