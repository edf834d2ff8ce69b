#include "gpu/error_scope.hpp"

#include <map>
#include <string>
#include <utility>

#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

// All threads share a device's stack of scopes, and a device that is adopted twice has two locks.
std::recursive_mutex& stack_mutex(WGPUDevice device) {
  thread_local std::pair<WGPUDevice, std::recursive_mutex*> last{};
  if (last.first != device) {
    static std::mutex mutex;
    // A device may outlive the program's statics.
    static auto* const mutexes = new std::map<WGPUDevice, std::recursive_mutex>;
    const std::scoped_lock lock(mutex);
    last = {device, &(*mutexes)[device]};
  }
  return *last.second;
}

}  // namespace

ErrorScope::ErrorScope(WGPUDevice device) : stack_(stack_mutex(device)), device_(device) {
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
  stack_.unlock();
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
