#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wgk::plan {

/// Puts before `wgsl` the `enable` lines that it needs and lacks. Returns the device features that
/// the result needs, by their WebGPU names.
std::vector<std::string_view> enable_extensions(std::string& wgsl);

}  // namespace wgk::plan
