#include "plan/limits.hpp"

#include "core/fail.hpp"

namespace wgk::plan {

std::uint64_t limit_of(const DeviceInfo& device, std::string_view name) {
  const auto found = device.limits.find(name);
  return found == device.limits.end() ? 0 : found->second;
}

void check_fits(const DeviceInfo& device, std::string_view kind, std::string_view name,
                std::uint64_t bytes, Holder holder) {
  for (const std::string_view limit : {"maxBufferSize", "maxStorageBufferBindingSize"}) {
    if (bytes > limit_of(device, limit) &&
        (holder == Holder::binding || limit == "maxBufferSize")) {
      fail(ErrorCode::limit_exceeded, "{} \"{}\" takes {} bytes, over the device's {} of {}", kind,
           name, bytes, limit, limit_of(device, limit));
    }
  }
}

}  // namespace wgk::plan
