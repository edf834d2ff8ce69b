#pragma once

#include <vector>

#include "gpu/backend.hpp"
#include "wgk/device_options.hpp"

namespace wgk::gpu {

struct Adapter {
  std::shared_ptr<WGPUInstanceImpl> instance;
  Owned<WGPUAdapter> handle;
  DeviceInfo info;
};

/// Discrete GPUs first, software last.
Task<std::vector<Adapter>> ranked_adapters();
/// The best adapter whose name holds `name`.
Task<Adapter> choose_adapter(std::string_view name);
Task<backend::OpenDevice> open_device(const Adapter& adapter, const DeviceOptions& options);
/// `adapter` may be null.
DeviceInfo describe(WGPUDevice device, WGPUAdapter adapter);

}  // namespace wgk::gpu
