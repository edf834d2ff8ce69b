#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/parallel.hpp"

namespace wgk::api {

/// A few threads that share one caller's jobs with it. They start at the first that is worth
/// sharing.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// As `ForEach`, for one thread at a time.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& job);

 private:
  void take_jobs(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::thread> threads_;
  const std::function<void(std::size_t)>* job_ = nullptr;
  std::vector<std::exception_ptr> failures_;  ///< By job.
  std::size_t next_ = 0;
  std::size_t running_ = 0;
  bool is_closing_ = false;
};

}  // namespace wgk::api
