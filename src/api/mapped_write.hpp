#pragma once

#include "runtime/context.hpp"

namespace wgk::api {

/// As `Queue::write`, but several threads fill one staging buffer while the GPU empties another.
Task<> mapped_write(runtime::Context& context, gpu::Range range, std::span<const std::byte> bytes);

}  // namespace wgk::api
