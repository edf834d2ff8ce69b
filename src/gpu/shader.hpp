#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/signal.hpp"
#include "gpu/handles.hpp"

namespace wgk::gpu {

struct Shader {
  std::string name;
  std::string wgsl;                             ///< Its entry point is `main`.
  std::vector<WGPUBufferBindingType> bindings;  ///< Of group 0, in order.
};

struct Pipeline {
  Signal ready{Signal::Source::compiler};  ///< No handle may be read before it completes.
  Owned<WGPUComputePipeline> handle;
  Owned<WGPUBindGroupLayout> layout;
  mutable std::uint64_t last_use = 0;  ///< For its cache, and 0 once that has dropped it.
};

using PipelinePtr = std::shared_ptr<const Pipeline>;

/// Sets the pipeline's handles, for a back end that has no asynchronous way to. Each object bears
/// `label`. Errors go to the device.
void create_pipeline(WGPUDevice device, const Shader& shader, std::string_view label,
                     Pipeline& pipeline);

}  // namespace wgk::gpu
