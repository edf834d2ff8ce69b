#pragma once

#include <string_view>

#include "core/fail.hpp"
#include "core/signal.hpp"

namespace wgk::gpu {

/// Throws "<action>: <cause>" if the device has answered already, and refused. A later refusal is
/// not lost: it leaves an invalid object, which fails the first submit that uses it.
inline void throw_if_refused(const Signal& answer, std::string_view action) {
  if (const Error* error = answer.error()) {
    throw prefixed(action, *error);
  }
}

}  // namespace wgk::gpu
