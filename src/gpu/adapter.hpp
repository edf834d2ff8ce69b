#pragma once

#include <vector>

#include "gpu/handles.hpp"
#include "wgk/device.hpp"

namespace wgk::gpu {

struct Adapter {
  std::shared_ptr<WGPUInstanceImpl> instance;
  Owned<WGPUAdapter> handle;
  DeviceInfo info;
};

/// Discrete GPUs first, software last.
std::vector<Adapter> ranked_adapters();
/// The best adapter whose name holds `name`.
Adapter choose_adapter(std::string_view name);
Owned<WGPUDevice> open_device(const Adapter& adapter, const DeviceOptions& options);
/// `adapter` may be null.
DeviceInfo describe(WGPUDevice device, WGPUAdapter adapter);

}  // namespace wgk::gpu
