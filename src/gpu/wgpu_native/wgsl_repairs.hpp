#pragma once

#include <string>
#include <string_view>

#include "gpu/wgpu_native/wgsl_outline.hpp"

namespace wgk::gpu {

/// The shader, with what wgpu-native 27 would refuse or miscompile said in other words.
std::string repair_wgsl(const WgslOutline& wgsl);

/// Text to append, which fails to compile if a workgroup has over `most` threads.
std::string assert_thread_limit(const WgslOutline& wgsl, std::size_t most);

/// The compiler's message, explained if a repaired `bitcast` had a source that cannot be repaired.
std::string with_bitcast_advice(std::string_view message);

}  // namespace wgk::gpu
