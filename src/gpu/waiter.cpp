#include "gpu/waiter.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/interruption.hpp"
#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

using Clock = std::chrono::steady_clock;

// The shortest sleep takes some 50 µs, which would double the round trip of a small call.
constexpr Clock::duration spin_time = std::chrono::microseconds(200);
// After that, a sleep is this share of the time waited, so that little is overslept.
constexpr int sleeps_per_wait = 32;
constexpr Clock::duration longest_sleep = std::chrono::milliseconds(1);
constexpr Clock::duration patience_with_lost_device = std::chrono::milliseconds(250);
// Another thread's poll may take the callback that tells, and not have run it yet.
constexpr int instance_probes = 8;

void report(void* shared_status, int result) {
  const std::unique_ptr<Status> status(static_cast<Status*>(shared_status));
  **status = result;
}

}  // namespace

Status when_done(WGPUQueue queue) {
  const auto status = std::make_shared<std::atomic<int>>();
  const auto receive = [](WGPUQueueWorkDoneStatus result, void* to, void*) { report(to, result); };
  wgpuQueueOnSubmittedWorkDone(queue, {.mode = WGPUCallbackMode_AllowSpontaneous,
                                       .callback = receive,
                                       .userdata1 = new Status(status)});
  return status;
}

Status map_for_reading(WGPUDevice device, WGPUBuffer buffer, std::uint64_t size) {
  const auto status = std::make_shared<std::atomic<int>>();
  const auto receive = [](WGPUMapAsyncStatus result, WGPUStringView, void* to, void*) {
    report(to, result);
  };
  ErrorScope scope(device);
  wgpuBufferMapAsync(buffer, WGPUMapMode_Read, 0, size,
                     {.mode = WGPUCallbackMode_AllowSpontaneous,
                      .callback = receive,
                      .userdata1 = new Status(status)});
  scope.check("cannot read from the device");
  return status;
}

int& CallbackZone::depth() {
  thread_local int zones = 0;
  return zones;
}

Waiter::Waiter(WGPUInstance instance, WGPUDevice device)
    : device_(device), canary_(create_buffer(device, 4, WGPUBufferUsage_Storage)) {
  if (instance == nullptr) {
    return;
  }
  wgpuInstanceAddRef(instance);
  instance_.reset(instance);
  // Another instance would leave every wait unanswered.
  for (int probe = 0; probe < instance_probes; ++probe) {
    if (hears_device()) {
      return;
    }
  }
  fail(ErrorCode::invalid_argument, "the instance is not the one that the device comes from");
}

// An unused buffer maps at the first poll.
bool Waiter::hears_device() const {
  const BufferPtr probe = create_buffer(device_, 4, WGPUBufferUsage_MapRead);
  const Status mapped = map_for_reading(device_, probe->handle.get(), 4);
  poll();
  return *mapped != 0;
}

void Waiter::check_alive() const {
  if (native::find_fault(device_, canary_->handle.get())) {
    fail(ErrorCode::device_lost, "the device is lost");
  }
}

void Waiter::run_callbacks() const {
  const CallbackZone zone;
  native::poll(instance_.get(), device_);
}

void Waiter::poll() const {
  run_callbacks();
  check_alive();
}

int Waiter::wait_for(const Status& status) const {
  const Clock::time_point start = Clock::now();
  for (poll(); *status == 0; poll()) {
    Interruption::poll();
    const Clock::duration waited = Clock::now() - start;
    if (waited < spin_time) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / sleeps_per_wait, longest_sleep));
    }
  }
  return *status;
}

bool Waiter::still_reports(const Status& status) const {
  const Clock::time_point deadline = Clock::now() + patience_with_lost_device;
  for (run_callbacks(); *status == 0 && Clock::now() < deadline; run_callbacks()) {
    std::this_thread::sleep_for(longest_sleep);
  }
  return *status != 0;
}

}  // namespace wgk::gpu
