#pragma once

#include <mutex>

#include "runtime/context.hpp"

// The native API's waits. Nothing below this layer blocks.
namespace wgk::api {

/// Polls `events`, which may be null before a device is open, and throws if the device is lost.
void wait_for(const Signal& signal, const gpu::backend::Events* events);

/// Runs a task on a device that no other thread has, or on none.
template <class T>
T wait(Task<T> task, const gpu::backend::Events* events = nullptr) {
  for (; !task.await_ready(); task.state().resume()) {
    wait_for(task.state().awaited(), events);
  }
  return task.await_resume();
}

/// A device whose mutex this thread holds.
class Locked {
 public:
  /// Throws in an application's callback that has interrupted wgk, on any device, and after `fork`.
  explicit Locked(runtime::Context& context);

  runtime::Context* operator->() const { return &context_; }
  runtime::Context& operator*() const { return context_; }

  /// Runs the task to its end. Other threads may use the device while it waits for a compile.
  template <class T>
  T wait(Task<T> task) {
    for (; !task.await_ready(); task.state().resume()) {
      wait_for(task.state().awaited());
    }
    return task.await_resume();
  }

 private:
  void wait_for(const Signal& signal);

  runtime::Context& context_;
  std::unique_lock<std::recursive_timed_mutex> lock_;
};

/// Its last copy waits for the device's work. `adapter` and `instance` may be null.
runtime::ContextPtr open_context(gpu::backend::OpenDevice device, WGPUAdapter adapter,
                                 WGPUInstance instance, const DeviceOptions& options);

}  // namespace wgk::api
