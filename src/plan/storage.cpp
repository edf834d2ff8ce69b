#include "plan/storage.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace wgk::plan {
namespace {

struct Layout {
  std::string_view element;
  std::uint64_t bytes;
  int onnx_code;
};

// In the order of `DType`.
constexpr std::array<Layout, 11> layouts{{{"f32", 4, 1},
                                          {"f16", 2, 10},
                                          {"u32", 2, 16},
                                          {"i32", 4, 3},
                                          {"i32", 4, 5},
                                          {"i32", 4, 6},
                                          {"vec2<u32>", 8, 7},
                                          {"u32", 4, 2},
                                          {"u32", 4, 12},
                                          {"vec2<u32>", 8, 13},
                                          {"u32", 4, 9}}};

const Layout& layout_of(DType dtype) { return layouts.at(static_cast<std::size_t>(dtype)); }

}  // namespace

std::string_view wgsl_element(DType dtype) { return layout_of(dtype).element; }

std::uint64_t gpu_bytes(DType dtype) { return layout_of(dtype).bytes; }

std::uint64_t binding_bytes(std::uint64_t count, std::uint64_t element_bytes) {
  return (std::max<std::uint64_t>(count, 1) * element_bytes + 3) / 4 * 4;
}

int onnx_code(DType dtype) { return layout_of(dtype).onnx_code; }

std::optional<DType> from_onnx_code(std::int64_t code) {
  const auto* found = std::ranges::find(layouts, code, &Layout::onnx_code);
  if (found == layouts.end()) {
    return std::nullopt;
  }
  return static_cast<DType>(found - layouts.begin());
}

std::uint64_t limit_of(const DeviceInfo& device, std::string_view name) {
  const auto found = device.limits.find(name);
  return found == device.limits.end() ? 0 : found->second;
}

void check_fits(const DeviceInfo& device, std::string_view kind, std::string_view name,
                std::uint64_t bytes) {
  for (const std::string_view limit : {"maxStorageBufferBindingSize", "maxBufferSize"}) {
    if (bytes > limit_of(device, limit)) {
      fail(ErrorCode::limit_exceeded, "{} \"{}\" takes {} bytes, over the device's {} of {}", kind,
           name, bytes, limit, limit_of(device, limit));
    }
  }
}

}  // namespace wgk::plan
