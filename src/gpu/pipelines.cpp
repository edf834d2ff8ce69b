#include "gpu/pipelines.hpp"

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

constexpr std::size_t max_cached_pipelines = 512;

WGPUBufferBindingType type_of(const plan::Binding& binding) {
  if (binding.as_uniform) {
    return WGPUBufferBindingType_Uniform;
  }
  return binding.writable ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage;
}

Owned<WGPUBindGroupLayout> create_layout(WGPUDevice device, const plan::Pass& pass) {
  std::vector<WGPUBindGroupLayoutEntry> entries;
  entries.reserve(pass.bindings.size());
  for (const plan::Binding& binding : pass.bindings) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = {.type = type_of(binding)}});
  }
  const WGPUBindGroupLayoutDescriptor descriptor{.entryCount = entries.size(),
                                                 .entries = entries.data()};
  return Owned<WGPUBindGroupLayout>(wgpuDeviceCreateBindGroupLayout(device, &descriptor));
}

void check_compiled(ErrorScope& scope, const plan::Pass& pass) {
  if (const std::optional<Error> error = scope.close()) {
    fail(error->code() == ErrorCode::validation ? ErrorCode::shader : error->code(),
         "{} does not compile: {}", pass.shader, error->what());
  }
}

Owned<WGPUShaderModule> create_module(WGPUDevice device, const DeviceInfo& info,
                                      const plan::Pass& pass) {
  const std::string wgsl = native::adapt_wgsl(pass.shader, pass.wgsl, info);
  const WGPUShaderSourceWGSL source{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                    .code = to_wgpu(wgsl)};
  const WGPUShaderModuleDescriptor descriptor{.nextInChain = &source.chain,
                                              .label = to_wgpu(pass.shader)};
  ErrorScope scope(device);
  Owned<WGPUShaderModule> shader(wgpuDeviceCreateShaderModule(device, &descriptor));
  check_compiled(scope, pass);
  return shader;
}

}  // namespace

Pipelines::Pipelines(WGPUDevice device, const DeviceInfo& info, const Queue& queue,
                     Statistics& statistics)
    : device_(device),
      info_(info),
      queue_(queue),
      statistics_(statistics),
      cache_(max_cached_pipelines) {}

PipelinePtr Pipelines::get(const plan::Pass& pass) {
  std::string key;
  for (const plan::Binding& binding : pass.bindings) {
    key += static_cast<char>(type_of(binding));
  }
  key += '\0';
  key += pass.wgsl;
  if (const PipelinePtr* cached = cache_.find(key)) {
    return *cached;
  }
  PipelinePtr pipeline = compile(pass);
  ++statistics_.pipelines_compiled;
  return cache_.insert(std::move(key), std::move(pipeline));
}

PipelinePtr Pipelines::compile(const plan::Pass& pass) const {
  queue_.check_alive();
  const Owned<WGPUShaderModule> shader = create_module(device_, info_, pass);

  ErrorScope scope(device_);
  auto pipeline = std::make_shared<Pipeline>();
  pipeline->layout = create_layout(device_, pass);
  WGPUBindGroupLayout group = pipeline->layout.get();
  const WGPUPipelineLayoutDescriptor groups{.bindGroupLayoutCount = 1, .bindGroupLayouts = &group};
  const Owned<WGPUPipelineLayout> layout(wgpuDeviceCreatePipelineLayout(device_, &groups));
  const WGPUComputePipelineDescriptor descriptor{
      .label = to_wgpu(pass.shader),
      .layout = layout.get(),
      .compute = {.module = shader.get(), .entryPoint = to_wgpu("main")}};
  pipeline->handle.reset(wgpuDeviceCreateComputePipeline(device_, &descriptor));
  check_compiled(scope, pass);
  return pipeline;
}

}  // namespace wgk::gpu
