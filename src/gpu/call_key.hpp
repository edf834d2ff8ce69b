#pragma once

#include <string>

#include "wgk/kernel.hpp"

namespace wgk::gpu {

/// Bytes that are equal for two calls only if `request_of` is. It is much cheaper than a request.
std::string key_of(const Call& call);

}  // namespace wgk::gpu
