#pragma once

#include <string>

#include "plan/plan.hpp"
#include "wgk/kernel.hpp"

namespace wgk::runtime {

plan::Request request_of(const Call& call);
/// Bytes that are equal for two calls only if `request_of` is. It is much cheaper than a request.
std::string key_of(const Call& call);

}  // namespace wgk::runtime
