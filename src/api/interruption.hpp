#pragma once

#include <chrono>

namespace wgk::api {

/// While one lives, this thread's waits for a device call `check` at each `period`. It ends a wait
/// by throwing anything but an `Error`. What was submitted still runs, and the device stays usable.
class Interruption {
 public:
  using Check = void (*)();
  static constexpr std::chrono::milliseconds period{20};

  /// With null, nothing interrupts.
  explicit Interruption(Check check);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  static bool is_possible();
  /// Calls this thread's check, if it is due.
  static void poll();

 private:
  Check check_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + period;
  Interruption* outer_;
};

}  // namespace wgk::api
