#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "core/signal.hpp"

namespace wgk {

/// Where a suspended `Task` stands.
struct TaskState {
  std::coroutine_handle<> self;
  TaskState* callee = nullptr;
  Signal signal;
  std::exception_ptr exception;

  /// What must complete before `resume`.
  [[nodiscard]] const Signal& awaited() const {
    return callee != nullptr ? callee->awaited() : signal;
  }

  void resume() {
    if (callee != nullptr) {
      callee->resume();
      if (!callee->self.done()) {
        return;
      }
      callee = nullptr;
    }
    self.resume();
  }
};

template <class T>
struct TaskResult : TaskState {
  std::optional<T> value;
  void return_value(T result) { value.emplace(std::move(result)); }
};

template <>
struct TaskResult<void> : TaskState {
  void return_void() const {}
};

/// A coroutine that runs at once, as far as the first `Signal` that is not complete. It never
/// blocks and no callback resumes it: its owner waits for `state().awaited()` in its own way, and
/// resumes. Dropping it abandons the rest. What it takes by reference must outlive it.
template <class T = void>
class [[nodiscard]] Task {
 public:
  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
  struct promise_type : TaskResult<T> {
    Task get_return_object() {
      this->self = std::coroutine_handle<promise_type>::from_promise(*this);
      return Task(this);
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void unhandled_exception() { this->exception = std::current_exception(); }
  };
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  Task(Task&& other) noexcept : promise_(std::exchange(other.promise_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (promise_ != nullptr) {
      promise_->self.destroy();
    }
  }

  [[nodiscard]] TaskState& state() const { return *promise_; }
  [[nodiscard]] bool await_ready() const { return promise_->self.done(); }
  template <class Caller>
  void await_suspend(std::coroutine_handle<Caller> caller) const {
    caller.promise().callee = promise_;
  }
  /// The result of a task that is done, or its exception.
  T await_resume() {
    if (promise_->exception) {
      std::rethrow_exception(promise_->exception);
    }
    if constexpr (!std::is_void_v<T>) {
      return std::move(*promise_->value);  // NOLINT(bugprone-unchecked-optional-access)
    }
  }

 private:
  explicit Task(promise_type* promise) : promise_(promise) {}

  promise_type* promise_;
};

/// `co_await signal` throws nothing: ask `signal.error()`.
struct SignalAwaiter {
  Signal signal;

  [[nodiscard]] bool await_ready() const { return signal.is_complete(); }
  template <class Caller>
  void await_suspend(std::coroutine_handle<Caller> caller) const {
    caller.promise().signal = signal;
  }
  void await_resume() const {}
};

inline SignalAwaiter operator co_await(Signal signal) { return {std::move(signal)}; }

/// Repeats `attempt` until all that it reads is at hand.
template <class Attempt>
Task<std::invoke_result_t<Attempt>> when_at_hand(Attempt attempt) {
  while (true) {
    Signal arrival;
    try {
      co_return attempt();
    } catch (const NotAtHand& missing) {
      arrival = missing.arrival;
    }
    co_await arrival;
    if (const Error* error = arrival.error()) {
      throw Error(*error);
    }
  }
}

}  // namespace wgk
