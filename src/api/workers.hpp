#pragma once

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "core/parallel.hpp"

namespace wgk::api {

/// A few threads that share the jobs of one caller at a time. They start when jobs are first
/// expected, and sleep whenever none have been for a few milliseconds.
class Workers final : public Parallel {
 public:
  explicit Workers(unsigned count) : count_(count) {}
  ~Workers() override;

  void expect_jobs() override;
  void for_each(std::size_t count, const Job& job) override;

 private:
  void work();
  /// Whether there was one.
  bool take_job();

  unsigned count_;
  std::vector<std::thread> threads_;
  std::atomic<int> alerts_ = 0;
  std::atomic<bool> is_closing_ = false;

  const Job* job_ = nullptr;
  std::vector<std::exception_ptr> failures_;  ///< By job.
  std::atomic<std::size_t> untaken_ = 0;
  std::atomic<std::size_t> unfinished_ = 0;
};

}  // namespace wgk::api
