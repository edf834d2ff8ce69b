#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "wgk/error.hpp"

namespace wgk {

/// The end of something that goes on elsewhere: on the GPU, in a compiler or a file. Copies share
/// it, so a callback may complete it on any thread, and after everyone has stopped waiting.
class Signal {
 public:
  enum class Source { device, compiler, file };

  /// Complete already, with no error.
  Signal() = default;
  explicit Signal(Source source) : state_(std::make_shared<State>()) { state_->source = source; }

  /// At most once.
  void complete(std::optional<Error> error = {}) const {
    state_->error = std::move(error);
    state_->is_complete = true;
  }

  [[nodiscard]] bool is_complete() const { return !state_ || state_->is_complete; }
  /// Null if it succeeded, or is not complete yet.
  [[nodiscard]] const Error* error() const {
    return state_ && state_->is_complete && state_->error ? &*state_->error : nullptr;
  }
  [[nodiscard]] bool is_from_compiler() const {
    return state_ && state_->source == Source::compiler;
  }

  /// A copy on the heap, as a C callback's user data. The callback must `claim` it.
  [[nodiscard]] void* lend() const {
    void* lent = new Signal(*this);
    ++loans_;
    return lent;
  }
  static Signal claim(void* lent) {
    --loans_;
    return *std::unique_ptr<Signal>(static_cast<Signal*>(lent));
  }

 private:
  struct State {
    Source source = Source::device;
    std::optional<Error> error;
    std::atomic<bool> is_complete = false;
  };

  /// Orders a claim after its loan. The C library's lock does too, unseen by ThreadSanitizer.
  static inline std::atomic<int> loans_ = 0;
  std::shared_ptr<State> state_;
};

/// What reading a file throws where it may not block, as in a browser. It is no failure: the same
/// read succeeds once the bytes have arrived.
struct NotAtHand {
  Signal arrival;
};

/// Calls `read` for each number under `count`, past any `NotAtHand`, so that all arrive together.
template <class Read>
void read_each(std::size_t count, Read read) {
  std::optional<Signal> arrival;
  for (std::size_t index = 0; index < count; ++index) {
    try {
      read(index);
    } catch (const NotAtHand& missing) {
      arrival = missing.arrival;
    }
  }
  if (arrival) {
    throw NotAtHand{*arrival};
  }
}

}  // namespace wgk
