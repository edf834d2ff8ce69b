#include "gpu/waiter.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

using Clock = std::chrono::steady_clock;

// The shortest sleep takes some 50 µs, which would double the round trip of a small call.
constexpr Clock::duration spin_time = std::chrono::microseconds(200);
// After that, a sleep is this share of the time waited, so that little is overslept.
constexpr int sleeps_per_wait = 32;
constexpr Clock::duration longest_sleep = std::chrono::milliseconds(1);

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

Waiter::Waiter(WGPUInstance instance, WGPUDevice device)
    : device_(device), canary_(create_buffer(device, 4, WGPUBufferUsage_Storage)) {
  if (instance == nullptr) {
    return;
  }
  wgpuInstanceAddRef(instance);
  instance_.reset(instance);
  // Another instance would leave every wait unanswered. An unused buffer maps at the first poll.
  const BufferPtr probe = create_buffer(device, 4, WGPUBufferUsage_MapRead);
  const Status mapped = map_for_reading(device, probe->handle.get(), 4);
  poll();
  if (*mapped == 0) {
    fail(ErrorCode::invalid_argument, "the instance is not the one that the device comes from");
  }
}

void Waiter::check_alive() const {
  if (native::find_fault(device_, canary_->handle.get())) {
    fail(ErrorCode::device_lost, "the device is lost");
  }
}

void Waiter::poll() const {
  native::poll(instance_.get(), device_);
  check_alive();
}

int Waiter::wait_for(const Status& status) const {
  const Clock::time_point start = Clock::now();
  for (poll(); *status == 0; poll()) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < spin_time) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / sleeps_per_wait, longest_sleep));
    }
  }
  return *status;
}

}  // namespace wgk::gpu
