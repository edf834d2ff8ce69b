#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "wgk/device_info.hpp"
#include "wgk/types.hpp"

// How each type lies on the GPU, and how much of it a device can bind.
namespace wgk::plan {

/// "f32". Two bfloat16 share a "u32".
std::string_view wgsl_element(DType dtype);
/// Bytes of one element. Narrow integers and bool take a word each.
std::uint64_t gpu_bytes(DType dtype);
/// Whole words, and room for one element even if there is none, as WebGPU demands.
std::uint64_t binding_bytes(std::uint64_t count, std::uint64_t element_bytes);

int onnx_code(DType dtype);
std::optional<DType> from_onnx_code(std::int64_t code);

/// Zero for a limit that the device does not report.
std::uint64_t limit_of(const DeviceInfo& device, std::string_view name);
/// Throws `limit_exceeded` unless one storage binding of the device can hold `bytes`.
void check_fits(const DeviceInfo& device, std::string_view kind, std::string_view name,
                std::uint64_t bytes);

/// A longer dispatch is folded into rows of this many workgroups.
inline constexpr std::int64_t dispatch_fold_width = 65535;

}  // namespace wgk::plan
