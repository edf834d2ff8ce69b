#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "wgk/device.hpp"

namespace wgk::bench {

/// Keeps a GPU busy with copies while the host makes data, compiles and checks, because a sparse
/// load lets its clock sink. It has a device of its own, whose lock nothing else takes.
class Ballast {
 public:
  explicit Ballast(const DeviceOptions& options);
  Ballast(const Ballast&) = delete;
  Ballast& operator=(const Ballast&) = delete;
  ~Ballast();

  /// No copy runs from the making of a pause to its end. A null ballast needs none.
  class Pause {
   public:
    explicit Pause(Ballast* ballast);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Ballast* ballast_;
  };

  [[nodiscard]] std::uint64_t batches_run() const { return batches_run_; }

 private:
  void work();

  PreparedCall copy_;
  std::mutex running_;  ///< Held by the worker during a batch, and by a pause.
  std::condition_variable resumed_;
  std::atomic<bool> paused_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<std::uint64_t> batches_run_ = 0;
  std::thread worker_;
};

}  // namespace wgk::bench
