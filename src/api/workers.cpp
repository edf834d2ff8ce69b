#include "api/workers.hpp"

#include <algorithm>
#include <chrono>

namespace wgk::api {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration time_awake = std::chrono::milliseconds(5);

}  // namespace

Workers::~Workers() {
  is_closing_ = true;
  ++alerts_;
  alerts_.notify_all();
  std::ranges::for_each(threads_, &std::thread::join);
}

void Workers::expect_jobs() {
  while (threads_.size() < count_) {
    threads_.emplace_back(&Workers::work, this);
  }
  ++alerts_;
  alerts_.notify_all();
}

void Workers::work() {
  for (int seen = alerts_; !is_closing_; seen = alerts_) {
    for (Clock::time_point until = Clock::now() + time_awake;
         Clock::now() < until && !is_closing_;) {
      until = take_job() ? Clock::now() + time_awake : until;
    }
    alerts_.wait(seen);
  }
}

bool Workers::take_job() {
  std::size_t left = untaken_;
  if (left == 0 || !untaken_.compare_exchange_strong(left, left - 1)) {
    return false;
  }
  const std::size_t index = failures_.size() - left;
  try {
    (*job_)(index);
  } catch (...) {
    failures_[index] = std::current_exception();
  }
  --unfinished_;
  return true;
}

void Workers::for_each(std::size_t count, const Job& job) {
  job_ = &job;
  failures_.assign(count, nullptr);
  unfinished_ = count;
  untaken_ = count;
  while (unfinished_ > 0) {
    take_job();
  }
  for (const std::exception_ptr& failure : failures_) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace wgk::api
