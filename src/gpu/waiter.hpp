#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "gpu/buffer.hpp"

namespace wgk::gpu {

/// What a callback has reported, or 0. The callback shares it, because it may run on another
/// thread that polls an adopted device, or after a wait was given up.
using Status = std::shared_ptr<std::atomic<int>>;

/// Reports once all that is submitted has run.
Status when_done(WGPUQueue queue);
/// Reports a `WGPUMapAsyncStatus`.
Status map_for_reading(WGPUDevice device, WGPUBuffer buffer, std::uint64_t size);

/// While one lives, this thread is in a WebGPU function that runs the application's callbacks.
class CallbackZone {
 public:
  CallbackZone() { ++depth(); }
  CallbackZone(const CallbackZone&) = delete;
  CallbackZone& operator=(const CallbackZone&) = delete;
  ~CallbackZone() { --depth(); }

  static bool is_entered() { return depth() > 0; }

 private:
  static int& depth();
};

/// Waits for a device, and tells when it is lost. It polls, because wgpu-native's blocking wait
/// ends the process at a loss.
class Waiter {
 public:
  /// `instance` may be null.
  Waiter(WGPUInstance instance, WGPUDevice device);

  /// Throws if a loss is known.
  void check_alive() const;
  /// Runs the callbacks that are due, and throws if the driver tells of a loss.
  void poll() const;
  int wait_for(const Status& status) const;
  /// Whether a lost device soon reports `status`, as one does that was only destroyed.
  [[nodiscard]] bool still_reports(const Status& status) const;

 private:
  void run_callbacks() const;
  [[nodiscard]] bool hears_device() const;

  Owned<WGPUInstance> instance_;
  WGPUDevice device_;
  BufferPtr canary_;  ///< Never used, so a fault in it is the device's.
};

}  // namespace wgk::gpu
