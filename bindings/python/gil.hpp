#pragma once

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

#include "api/interruption.hpp"

namespace wgk {

/// Releases the GIL for a call, until the interpreter begins to exit. Python ends a daemon thread
/// that asks for the GIL during its exit, which C++ frames do not survive. Ctrl-C ends the main
/// thread's waits for the GPU.
class GilRelease {
 public:
  GilRelease() {
    if (!state().is_exiting) {
      ++state().calls;
      if (PyThread_get_thread_ident() == state().main_thread) {
        interruption_.emplace(throw_at_ctrl_c);
      }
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
    state().main_thread = nanobind::cast<unsigned long>(
        nanobind::module_::import_("threading").attr("main_thread")().attr("ident"));
    // Unlike those of `signal`, its functions run no Python code, and so no pending handler.
    state().signals = nanobind::module_::import_("_signal").release();
    pthread_atfork(nullptr, nullptr, [] {
      state().calls = 0;
      state().main_thread = PyThread_get_thread_ident();
    });
  }

 private:
  /// The GIL guards it.
  struct State {
    int calls = 0;
    bool is_exiting = false;
    unsigned long main_thread = 0;
    nanobind::handle signals;
  };

  static State& state() {
    static State shared;
    return shared;
  }

  // A program's own handler might use the device, so it runs only when the call has ended.
  static void throw_at_ctrl_c() {
    const nanobind::gil_scoped_acquire acquire;
    const nanobind::handle signals = state().signals;
    if (signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler")) &&
        PyOS_InterruptOccurred() != 0) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
      throw nanobind::python_error();
    }
  }

  static void finish_calls() {
    state().is_exiting = true;
    while (state().calls > 0) {
      const nanobind::gil_scoped_release release;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  std::optional<api::Interruption> interruption_;
  std::optional<nanobind::gil_scoped_release> release_;
};

}  // namespace wgk
