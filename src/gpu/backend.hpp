#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/task.hpp"
#include "gpu/shader.hpp"
#include "wgk/device_info.hpp"

// What one implementation of webgpu.h must supply. The rest of the layer is standard.
namespace wgk::gpu::backend {

/// It may be null.
Owned<WGPUInstance> create_instance();
Task<std::vector<Owned<WGPUAdapter>>> enumerate_adapters(WGPUInstance instance);

struct OpenDevice {
  Owned<WGPUDevice> handle;
  /// Set by the device-lost callback. Null for a device that the application opened.
  const std::atomic<bool>* is_lost = nullptr;
};
Task<OpenDevice> request_device(WGPUAdapter adapter, std::span<const WGPUFeatureName> features,
                                const WGPULimits& limits);

WGPUFeatureName subgroups_feature();
/// Fills in what the implementation does not report, and lowers the limits that it overstates.
void add_unreported_facts(DeviceInfo& info);
double seconds_per_timestamp_tick(WGPUQueue queue);

/// Lets a child of this process exit without harm to this adapter or open device, and keeps it from
/// using a driver that does not survive `fork`.
void protect_forked_children(const DeviceInfo& info, bool is_device);
/// How many times `fork` lies between the first caller's process and this one.
unsigned fork_count();

/// Runs `action` in error scopes, so that nothing reaches the application's callbacks, and reports
/// its first error. It may run `action` again, whose last run then counts.
Signal checked(WGPUDevice device, const std::function<void()>& action);

/// Reports what the device refuses only now, or too late for `checked` to have told.
Signal submit(WGPUDevice device, WGPUQueue queue, std::span<const WGPUCommandBuffer> commands);

/// Standard WGSL as the implementation runs it rightly on `device`, with every line where it was.
/// Throws for a shader that cannot be made so.
std::string adapt_wgsl(std::string_view name, std::string_view wgsl, const DeviceInfo& device);
/// Returns at once. `pipeline->ready` completes when its handles are set.
void compile(WGPUDevice device, const DeviceInfo& info, Shader shader,
             std::shared_ptr<Pipeline> pipeline);

/// Why a submit that uses the application's `buffer` would end the process: it is destroyed,
/// invalid or mapped (it is then unmapped), it is another device's, or the device is lost.
std::optional<Error> find_fault(WGPUDevice device, WGPUBuffer buffer);

/// Runs a device's callbacks, and tells when it is lost.
class Events {
 public:
  /// `instance` may be null. Throws if it is another device's.
  Events(WGPUInstance instance, const OpenDevice& device);

  /// Must come before creating an encoder or a pipeline, either of which would tell of a lost
  /// device through the application's callback.
  void check_alive() const;
  /// Runs the callbacks that are due, without waiting. Without an instance, a loss ends the
  /// process.
  void run_callbacks() const;
  /// The last release of a device that the driver has lost would end the process.
  void never_release() const;

 private:
  Owned<WGPUInstance> instance_;
  WGPUDevice device_;
  const std::atomic<bool>* is_lost_;
  Owned<WGPUBuffer> canary_;  ///< Never used, so a fault in it is the device's.
};

}  // namespace wgk::gpu::backend
