#include "api/interruption.hpp"

#include <utility>

namespace wgk::api {
namespace {

Interruption*& current() {
  thread_local Interruption* innermost = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
  return innermost;
}

}  // namespace

Interruption::Interruption(Check check) : check_(check), outer_(std::exchange(current(), this)) {}
Interruption::~Interruption() { current() = outer_; }

bool Interruption::is_possible() { return current() != nullptr && current()->check_ != nullptr; }

void Interruption::poll() {
  if (is_possible() && std::chrono::steady_clock::now() >= current()->due_) {
    current()->due_ = std::chrono::steady_clock::now() + period;
    current()->check_();
  }
}

}  // namespace wgk::api
