#include "gpu/error_scope.hpp"

#include <string>
#include <utility>

#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {

ErrorScope::ErrorScope(WGPUDevice device) : device_(device) {
  wgpuDevicePushErrorScope(device, WGPUErrorFilter_Validation);
  wgpuDevicePushErrorScope(device, WGPUErrorFilter_OutOfMemory);
}

ErrorScope::~ErrorScope() {
  if (device_ != nullptr) {
    close();
  }
}

std::optional<Error> ErrorScope::close() {
  WGPUDevice device = std::exchange(device_, nullptr);
  // Running out of memory leaves invalid objects, whose use is then a validation error.
  std::optional<Error> out_of_memory = native::pop_error_scope(device);
  std::optional<Error> invalid = native::pop_error_scope(device);
  return out_of_memory ? out_of_memory : invalid;
}

void ErrorScope::check(std::string_view action) {
  if (const std::optional<Error> error = close()) {
    throw prefixed(action, *error);
  }
}

Error prefixed(std::string_view prefix, const Error& error) {
  return {error.code(), std::string(prefix) + ": " + error.what()};
}

}  // namespace wgk::gpu
