#pragma once

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <chrono>
#include <optional>
#include <thread>

namespace wgk {

/// Releases the GIL for a call, until the interpreter begins to exit. Python ends a daemon thread
/// that asks for the GIL during its exit, which C++ frames do not survive.
class GilRelease {
 public:
  GilRelease() {
    if (!state().is_exiting) {
      ++state().calls;
      release_.emplace();
    }
  }
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() {
    if (release_) {
      release_.reset();
      --state().calls;
    }
  }

  static void watch_for_exit() {
    nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(finish_calls));
    pthread_atfork(nullptr, nullptr, [] { state().calls = 0; });
  }

 private:
  /// The GIL guards it.
  struct State {
    int calls = 0;
    bool is_exiting = false;
  };

  static State& state() {
    static State shared;
    return shared;
  }

  static void finish_calls() {
    state().is_exiting = true;
    while (state().calls > 0) {
      const nanobind::gil_scoped_release release;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  std::optional<nanobind::gil_scoped_release> release_;
};

}  // namespace wgk
