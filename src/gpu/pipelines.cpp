#include "gpu/pipelines.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/wgpu_native.hpp"

namespace wgk::gpu {
namespace {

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
                     Statistics& statistics, std::uint64_t budget,
                     std::function<void(const PipelinePtr&)> on_eviction)
    : device_(device),
      info_(info),
      queue_(queue),
      statistics_(statistics),
      budget_(budget),
      on_eviction_(std::move(on_eviction)) {}

// No driver tells. wgk's own shaders take 1.5 to 4 MB each on lavapipe, and 0.4 to 1 on NVIDIA's.
std::uint64_t Pipelines::bytes_of(std::string_view key) const {
  return (info_.is_software ? 160 : 48) * std::max<std::uint64_t>(key.size(), 4096);
}

void Pipelines::evict_one() {
  const auto oldest = std::ranges::min_element(
      cache_, {}, [](const auto& entry) { return entry.second->last_use; });
  oldest->second->last_use = 0;
  on_eviction_(oldest->second);
  bytes_ -= bytes_of(oldest->first);
  cache_.erase(oldest);
}

PipelinePtr Pipelines::get(const plan::Pass& pass) {
  std::string key;
  for (const plan::Binding& binding : pass.bindings) {
    key += static_cast<char>(type_of(binding));
  }
  key += '\0';
  key += pass.wgsl;
  if (const auto cached = cache_.find(key); cached != cache_.end()) {
    touch(*cached->second);
    return cached->second;
  }
  PipelinePtr pipeline = compile(pass);
  ++statistics_.pipelines_compiled;
  bytes_ += bytes_of(key);
  while (bytes_ > budget_ && !cache_.empty()) {
    evict_one();
  }
  touch(*pipeline);
  cache_.emplace(std::move(key), pipeline);
  return pipeline;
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
