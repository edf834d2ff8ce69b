#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wgk::plan::test {

struct WorkgroupUsage {
  std::array<std::uint64_t, 3> size{1, 1, 1};
  /// Of each `var<workgroup>` that `main` reaches, rounded up to 16 as WebGPU counts them.
  std::uint64_t memory_bytes = 0;
};

/// Reads a shader's needs from its text, so that they can be checked for devices not at hand. It
/// knows the WGSL that the built-in kernels use, and throws on what it does not know.
WorkgroupUsage workgroup_usage(std::string_view wgsl);

}  // namespace wgk::plan::test
