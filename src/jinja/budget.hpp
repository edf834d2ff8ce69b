#pragma once

#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "jinja/limits.hpp"

namespace wgk::jinja {

/// Throws `limit_exceeded`, as in "over the limit of 64 macro calls in progress".
[[noreturn]] void over_limit(std::size_t limit, std::string_view what);

template <class Count>
void check_limit(Count count, Count limit, std::string_view what) {
  if (count > limit) {
    over_limit(static_cast<std::size_t>(limit), what);
  }
}

inline void check_string_size(std::size_t bytes) {
  check_limit(bytes, limits::string_bytes, "bytes of text");
}

inline void check_list_size(std::size_t items) {
  check_limit(items, limits::list_items, "items in a list");
}

inline void append(std::string& out, std::string_view text) {
  check_string_size(out.size() + text.size());
  out += text;
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorCode::invalid_package, format, std::forward<Args>(args)...);
}

/// The steps that one evaluation, or a series of them, may still take.
class Budget {
 public:
  /// What this spends is added to `shared` at its end, even if the evaluation fails.
  explicit Budget(std::size_t steps, Budget* shared = nullptr) : limit_(steps), shared_(shared) {}
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget() {
    if (shared_ != nullptr) {
      shared_->spent_ += spent_;
    }
  }

  void spend(std::size_t steps) {
    spent_ += steps;
    check_limit(spent_, limit_, "evaluation steps");
  }
  [[nodiscard]] std::size_t spent() const { return spent_; }
  void spend_on_text(std::size_t bytes) { spend(bytes / limits::bytes_per_step); }
  /// A search compares the needle at each position, at the speed of `memcmp`.
  void spend_on_search(std::string_view text, std::string_view needle) {
    spend_on_text(text.size() * (1 + needle.size() / 64));
  }

 private:
  std::size_t limit_;
  Budget* shared_;
  std::size_t spent_ = 0;
};

}  // namespace wgk::jinja
