#include "gpu/shader.hpp"

namespace wgk::gpu {

void create_pipeline(WGPUDevice device, const Shader& shader, std::string_view label,
                     Pipeline& pipeline) {
  const WGPUShaderSourceWGSL source{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                    .code = to_wgpu(shader.wgsl)};
  const WGPUShaderModuleDescriptor text{.nextInChain = &source.chain, .label = to_wgpu(label)};
  const Owned<WGPUShaderModule> code(wgpuDeviceCreateShaderModule(device, &text));

  std::vector<WGPUBindGroupLayoutEntry> entries;
  entries.reserve(shader.bindings.size());
  for (const WGPUBufferBindingType type : shader.bindings) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = {.type = type}});
  }
  const WGPUBindGroupLayoutDescriptor bindings{
      .label = to_wgpu(label), .entryCount = entries.size(), .entries = entries.data()};
  WGPUBindGroupLayout group = wgpuDeviceCreateBindGroupLayout(device, &bindings);
  pipeline.layout.reset(group);
  const WGPUPipelineLayoutDescriptor groups{
      .label = to_wgpu(label), .bindGroupLayoutCount = 1, .bindGroupLayouts = &group};
  const Owned<WGPUPipelineLayout> layout(wgpuDeviceCreatePipelineLayout(device, &groups));
  const WGPUComputePipelineDescriptor descriptor{
      .label = to_wgpu(label),
      .layout = layout.get(),
      .compute = {.module = code.get(), .entryPoint = to_wgpu("main")}};
  pipeline.handle.reset(wgpuDeviceCreateComputePipeline(device, &descriptor));
}

}  // namespace wgk::gpu
