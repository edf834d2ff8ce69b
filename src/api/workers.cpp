#include "api/workers.hpp"

#include <algorithm>
#include <utility>

namespace wgk::api {
namespace {

// One core copies about 8 GB/s out of mapped memory, and six are more than the bus delivers.
constexpr unsigned max_threads = 5;

}  // namespace

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  posted_.notify_all();
  std::ranges::for_each(threads_, &std::thread::join);
}

void Workers::take_jobs(std::unique_lock<std::mutex>& lock) {
  while (next_ < failures_.size()) {
    const std::size_t index = next_++;
    ++running_;
    lock.unlock();
    try {
      (*job_)(index);
    } catch (...) {
      failures_[index] = std::current_exception();
    }
    lock.lock();
    --running_;
  }
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& job) {
  if (count < 2) {
    one_by_one(count, job);
    return;
  }
  static const unsigned wanted = std::min(max_threads, std::thread::hardware_concurrency() / 2);
  std::unique_lock lock(mutex_);
  while (threads_.size() < wanted) {
    threads_.emplace_back([this] {
      for (std::unique_lock own(mutex_); !is_closing_; take_jobs(own)) {
        posted_.wait(own, [&] { return is_closing_ || next_ < failures_.size(); });
      }
    });
  }
  job_ = &job;
  next_ = 0;
  failures_.resize(count);
  posted_.notify_all();
  // The last jobs end sooner than this thread could be woken.
  for (take_jobs(lock); running_ > 0; lock.lock()) {
    lock.unlock();
    std::this_thread::yield();
  }
  for (const std::exception_ptr& failure : std::exchange(failures_, {})) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace wgk::api
