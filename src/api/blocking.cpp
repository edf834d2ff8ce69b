#include "api/blocking.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "api/interruption.hpp"
#include "api/mapped_write.hpp"
#include "api/workers.hpp"
#include "core/fail.hpp"
#include "gpu/callback_zone.hpp"

namespace wgk::api {
namespace {

using Clock = std::chrono::steady_clock;

// The shortest sleep takes some 50 µs and may take ten times that, which a short wait would feel.
constexpr Clock::duration spin_time = std::chrono::milliseconds(5);
constexpr Clock::duration spin_time_on_cpu = std::chrono::microseconds(200);
// After that, a sleep is this share of the time waited, so that little is overslept.
constexpr int sleeps_per_wait = 128;
constexpr Clock::duration longest_sleep = std::chrono::milliseconds(1);
// Four cores copy about what the bus delivers, but new pages come faster with up to eight.
constexpr unsigned max_workers = 7;
constexpr Clock::duration patience_with_lost_device = std::chrono::milliseconds(250);

// It polls, because wgpu-native's blocking wait ends the process at a loss.
void poll_until(const Signal& signal, const gpu::backend::Events* events, Clock::duration spin) {
  for (const Clock::time_point start = Clock::now(); !signal.is_complete();) {
    // First, as a long loop's waits may each end at the first look.
    Interruption::poll();
    if (events != nullptr) {
      events->run_callbacks();
      events->check_alive();
    }
    if (signal.is_complete()) {
      return;
    }
    const Clock::duration waited = Clock::now() - start;
    if (waited < spin) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / sleeps_per_wait, longest_sleep));
    }
  }
}

// A device that was only destroyed soon reports its work as done.
bool still_reports(const gpu::Queue& queue) {
  const Signal done = queue.when_done();
  const Clock::time_point deadline = Clock::now() + patience_with_lost_device;
  for (queue.events().run_callbacks(); !done.is_complete() && Clock::now() < deadline;
       queue.events().run_callbacks()) {
    std::this_thread::sleep_for(longest_sleep);
  }
  return done.is_complete();
}

void close(runtime::Context* context) {
  // Closing an inherited device would wait for threads that are not there.
  if (context->is_inherited()) {
    return;
  }
  const std::unique_ptr<runtime::Context> owned(context);
  const Interruption none(nullptr);
  try {
    wait(context->close(), &context->queue.events());
  } catch (const Error&) {
    if (!still_reports(context->queue)) {
      context->queue.events().never_release();
    }
  }
}

}  // namespace

void wait_for(const Signal& signal, const gpu::backend::Events* events) {
  if (signal.is_from_compiler()) {
    // A compile must not outlive its caller, who may be about to exit.
    const Interruption none(nullptr);
    poll_until(signal, nullptr, {});
  } else {
    poll_until(signal, events, spin_time_on_cpu);
  }
}

Locked::Locked(runtime::Context& context)
    : context_(context), lock_(context.mutex, std::defer_lock) {
  if (context.is_inherited()) {
    fail(ErrorCode::device_lost,
         "the device was opened before a fork; open a new one in the child");
  }
  if (gpu::CallbackZone::is_entered()) {
    fail(ErrorCode::invalid_argument,
         "a WebGPU callback that runs while wgk submits or waits may drop wgk's handles, but not "
         "use them");
  }
  // The thread that holds it may be waiting for the GPU.
  while (!lock_.try_lock() && Interruption::is_possible() &&
         !lock_.try_lock_for(Interruption::period)) {
    Interruption::poll();
  }
  if (!lock_) {
    lock_.lock();
  }
  context.collect();
}

void Locked::wait_for(const Signal& signal) {
  if (signal.is_from_compiler()) {
    lock_.unlock();
    api::wait_for(signal, nullptr);
    lock_.lock();
  } else {
    poll_until(signal, &context_.queue.events(),
               context_.info.is_software ? spin_time_on_cpu : spin_time);
  }
}

runtime::ContextPtr open_context(gpu::backend::OpenDevice device, WGPUAdapter adapter,
                                 WGPUInstance instance, const DeviceOptions& options) {
  const runtime::ContextPtr context(new runtime::Context(std::move(device), adapter, instance,
                                                         runtime::Budget(options.cache_bytes)),
                                    close);
  context->write_large = mapped_write;
  // A software adapter needs every core itself.
  if (!context->info.is_software) {
    const unsigned half_the_cores = std::max(1U, std::thread::hardware_concurrency() / 2);
    context->parallel = std::make_unique<Workers>(std::min(max_workers, half_the_cores - 1));
  } else {
    context->memory_bytes =
        static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  }
  wait(context->measure(), &context->queue.events());
  return context;
}

}  // namespace wgk::api
