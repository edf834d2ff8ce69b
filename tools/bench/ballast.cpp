#include "bench/ballast.hpp"

#include <algorithm>

#include "api/timing.hpp"
#include "bench/floor.hpp"
#include "wgk/error.hpp"

namespace wgk::bench {
namespace {

/// Long beside a submit and a wait, yet short, since a pause waits for the batch to end.
constexpr double batch_seconds = 0.002;
constexpr std::int64_t copy_words = 8 << 20;

PreparedCall open_copy(const DeviceOptions& options) {
  const Device device(DeviceOptions{.adapter = options.adapter, .quiet = true});
  return prepare_copy(device.allocate(DType::uint32, {copy_words}),
                      device.allocate(DType::uint32, {copy_words}), 1);
}

}  // namespace

Ballast::Ballast(const DeviceOptions& options)
    : copy_(open_copy(options)), worker_([this] { work(); }) {}

Ballast::~Ballast() {
  {
    const Pause pause(this);
    stopped_ = true;
  }
  worker_.join();
}

void Ballast::work() {
  api::Batch batch{copy_, 1};
  std::unique_lock lock(running_);
  try {
    while (true) {
      resumed_.wait(lock, [&] { return !paused_; });
      if (stopped_) {
        return;
      }
      const double seconds = api::time_batches({&batch, 1}).front();
      batch.repetitions = static_cast<std::size_t>(std::clamp(batch_seconds / seconds, 1.0, 256.0));
      ++batches_run_;
    }
  } catch (const Error&) {
    // The benchmark goes on without ballast, and its floor shows whether the clock then sinks.
    return;
  }
}

Ballast::Pause::Pause(Ballast* ballast) : ballast_(ballast) {
  if (ballast_ != nullptr) {
    ballast_->paused_ = true;
    ballast_->running_.lock();
  }
}

Ballast::Pause::~Pause() {
  if (ballast_ != nullptr) {
    ballast_->paused_ = false;
    ballast_->running_.unlock();
    ballast_->resumed_.notify_one();
  }
}

}  // namespace wgk::bench
