#pragma once

#include <fmt/format.h>

#include <utility>

#include "wgk/error.hpp"

namespace wgk {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

/// The same failure as "<prefix>: <message>".
inline Error prefixed(std::string_view prefix, const Error& error) {
  return {error.code(), fmt::format("{}: {}", prefix, error.what())};
}

}  // namespace wgk
