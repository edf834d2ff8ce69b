#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "gpu/handles.hpp"
#include "wgk/error.hpp"

namespace wgk::gpu {

/// Catches the device's errors while it lives, so that none reaches the caller's callbacks.
class ErrorScope {
 public:
  explicit ErrorScope(WGPUDevice device);
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope();

  /// Ends the scope, and gives its first error.
  std::optional<Error> close();
  /// Ends the scope, and throws its first error as "<action>: <cause>".
  void check(std::string_view action);

 private:
  std::unique_lock<std::recursive_mutex> stack_;
  WGPUDevice device_;  ///< Null once closed.
};

/// The same failure as "<prefix>: <message>".
Error prefixed(std::string_view prefix, const Error& error);

}  // namespace wgk::gpu
