#pragma once

#include <webgpu.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace wgk::gpu {

struct Release {
  void operator()(WGPUAdapter handle) const { wgpuAdapterRelease(handle); }
  void operator()(WGPUBindGroup handle) const { wgpuBindGroupRelease(handle); }
  void operator()(WGPUBindGroupLayout handle) const { wgpuBindGroupLayoutRelease(handle); }
  void operator()(WGPUBuffer handle) const { wgpuBufferRelease(handle); }
  void operator()(WGPUCommandBuffer handle) const { wgpuCommandBufferRelease(handle); }
  void operator()(WGPUCommandEncoder handle) const { wgpuCommandEncoderRelease(handle); }
  void operator()(WGPUComputePassEncoder handle) const { wgpuComputePassEncoderRelease(handle); }
  void operator()(WGPUComputePipeline handle) const { wgpuComputePipelineRelease(handle); }
  void operator()(WGPUDevice handle) const { wgpuDeviceRelease(handle); }
  void operator()(WGPUInstance handle) const { wgpuInstanceRelease(handle); }
  void operator()(WGPUPipelineLayout handle) const { wgpuPipelineLayoutRelease(handle); }
  void operator()(WGPUQuerySet handle) const { wgpuQuerySetRelease(handle); }
  void operator()(WGPUQueue handle) const { wgpuQueueRelease(handle); }
  void operator()(WGPUShaderModule handle) const { wgpuShaderModuleRelease(handle); }
};

/// One reference to a WebGPU object: `Owned<WGPUBuffer>`.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView to_wgpu(std::string_view text) { return {text.data(), text.size()}; }

inline std::string_view from_wgpu(WGPUStringView text) {
  if (text.data == nullptr) {
    return {};
  }
  return text.length == WGPU_STRLEN ? std::string_view(text.data)
                                    : std::string_view(text.data, text.length);
}

}  // namespace wgk::gpu
