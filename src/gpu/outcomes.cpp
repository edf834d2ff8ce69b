#include "gpu/outcomes.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/fail.hpp"

namespace wgk::gpu {
namespace {

constexpr std::size_t max_idle_staging = 8;
constexpr std::uint64_t smallest_staging = 4096;

}  // namespace

BufferPtr StagingPool::take(std::uint64_t bytes) {
  const std::uint64_t size = std::bit_ceil(std::max(bytes, std::min(largest_, smallest_staging)));
  const auto found = std::ranges::find(idle_, size, &Buffer::size);
  if (found == idle_.end()) {
    return create_buffer(device_, size, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
  }
  BufferPtr buffer = std::move(*found);
  idle_.erase(found);
  return buffer;
}

void StagingPool::give_back(BufferPtr buffer) {
  wgpuBufferUnmap(buffer->handle.get());
  if (idle_.size() == max_idle_staging) {
    idle_.erase(idle_.begin());
  }
  idle_.push_back(std::move(buffer));
}

Failure failed_input(const Work& work) {
  for (const Range& range : work.reads) {
    if (Failure failure = range.failure()) {
      return failure;
    }
  }
  return nullptr;
}

void Outcomes::mark(const Entry& entry) {
  const Failure inherited = failed_input(*entry.work);
  if (!inherited && !unreported_) {
    unreported_ = entry.failure;
  }
  for (const Range& range : entry.work->writes) {
    range.set_failure(inherited ? inherited : entry.failure);
  }
}

void Outcomes::add(Entry entry) {
  mark(entry);
  if (!open_.empty() || entry.alarm_copy || !entry.answer.is_complete()) {
    open_.push_back(std::move(entry));
  }
}

Failure Outcomes::late_failure(Entry& entry) {
  for (const Error* error : {entry.answer.error(), entry.mapped.error()}) {
    if (error != nullptr) {
      return std::make_shared<Error>(prefixed(entry.work->name, *error));
    }
  }
  if (!entry.alarm_copy) {
    return nullptr;
  }
  const Alarm& alarm = *entry.work->alarm;
  const auto* words = static_cast<const std::uint32_t*>(
      wgpuBufferGetConstMappedRange(entry.alarm_copy->handle.get(), 0, alarm.buffer->size));
  Failure failure;
  for (std::size_t index = 0; index < alarm.messages.size() && !failure; ++index) {
    if (words[alarm.word(index).offset / 4] != 0) {
      failure = std::make_shared<Error>(ErrorCode::invalid_argument, alarm.messages[index]);
    }
  }
  staging_.give_back(std::move(entry.alarm_copy));
  return failure;
}

void Outcomes::update() {
  while (!open_.empty() && open_.front().answer.is_complete() &&
         open_.front().mapped.is_complete()) {
    if (const Failure failure = late_failure(open_.front())) {
      open_.front().failure = failure;
      for (const Entry& entry : open_) {
        mark(entry);
      }
    }
    open_.pop_front();
    ++closed_;
  }
}

Task<> Outcomes::settle(std::uint64_t until) {
  for (update(); closed_ < until; update()) {
    const Entry& first = open_.front();
    const Signal next = first.answer.is_complete() ? first.mapped : first.answer;
    co_await next;
  }
}

void Outcomes::report() {
  if (const Failure failure = unreported_) {
    report(failure);
  }
}

void Outcomes::report(const Failure& failure) {
  unreported_ = unreported_ == failure ? nullptr : unreported_;
  throw Error(*failure);
}

}  // namespace wgk::gpu
