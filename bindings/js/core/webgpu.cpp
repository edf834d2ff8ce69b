// webgpu.h, as far as wgk uses it, and the back end, on JavaScript's WebGPU (src/webgpu.js).
#include <nlohmann/json.hpp>

#include "core/device_json.hpp"
#include "core/fail.hpp"
#include "gpu/adapter.hpp"
#include "host.hpp"

namespace wgk::web::js {

// A `signal` is a loan, which comes back to `complete`.
void WGK_IMPORT(gpu, open_scopes)(Object device);
void WGK_IMPORT(gpu, close_scopes)(Object device, void* signal);
bool WGK_IMPORT(gpu, is_lost)(Object device);
/// Gives the whole length.
std::size_t WGK_IMPORT(gpu, describe)(Object device, char* json, std::size_t size);
Object WGK_IMPORT(gpu, get_queue)(Object device);
Object WGK_IMPORT(gpu, create_buffer)(Object device, double size, unsigned usage);
double WGK_IMPORT(gpu, buffer_size)(Object buffer);
unsigned WGK_IMPORT(gpu, buffer_usage)(Object buffer);
bool WGK_IMPORT(gpu, is_mapped)(Object buffer);
void WGK_IMPORT(gpu, map)(Object buffer, std::size_t size, void* signal);
bool WGK_IMPORT(gpu, read_mapped)(Object buffer, void* bytes, std::size_t size);
void WGK_IMPORT(gpu, unmap)(Object buffer);
/// A byte for each binding: an index of "uniform", "storage" and "read-only-storage".
Object WGK_IMPORT(gpu, create_layout)(Object device, const char* types, std::size_t count);
Object WGK_IMPORT(gpu, create_pipeline)(Object device, Object layout, const char* name,
                                        std::size_t name_size, const char* wgsl,
                                        std::size_t wgsl_size, void* signal);
/// A buffer, an offset and a size for each binding.
Object WGK_IMPORT(gpu, create_bind_group)(Object device, Object layout, const double* entries,
                                          std::size_t count);
Object WGK_IMPORT(gpu, create_encoder)(Object device);
void WGK_IMPORT(gpu, copy)(Object encoder, Object from, double from_offset, Object to,
                           double to_offset, double size);
void WGK_IMPORT(gpu, clear)(Object encoder, Object buffer, double offset, double size);
Object WGK_IMPORT(gpu, begin_pass)(Object encoder);
void WGK_IMPORT(gpu, set_pipeline)(Object pass, Object pipeline);
void WGK_IMPORT(gpu, set_bind_group)(Object pass, unsigned index, Object group);
void WGK_IMPORT(gpu, dispatch)(Object pass, unsigned x, unsigned y, unsigned z);
void WGK_IMPORT(gpu, end_pass)(Object pass);
Object WGK_IMPORT(gpu, finish)(Object encoder);
void WGK_IMPORT(gpu, submit)(Object device, const WGPUCommandBuffer* commands, std::size_t count,
                             void* signal);
void WGK_IMPORT(gpu, write)(Object queue, Object buffer, double offset, const void* bytes,
                            std::size_t size);
void WGK_IMPORT(gpu, when_done)(Object queue, void* signal);

}  // namespace wgk::web::js

namespace js = wgk::web::js;
namespace host = wgk::web::host;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): webgpu.h has another style.
#define WGK_RELEASED(Type) \
  void wgpu##Type##Release(WGPU##Type object) { host::release(object); }
WGK_RELEASED(BindGroup)
WGK_RELEASED(BindGroupLayout)
WGK_RELEASED(Buffer)
WGK_RELEASED(CommandBuffer)
WGK_RELEASED(CommandEncoder)
WGK_RELEASED(ComputePassEncoder)
WGK_RELEASED(ComputePipeline)
WGK_RELEASED(Device)
WGK_RELEASED(Instance)
WGK_RELEASED(Queue)

WGPUQueue wgpuDeviceGetQueue(WGPUDevice device) { return WGPUQueue(js::get_queue(device)); }

WGPUBuffer wgpuDeviceCreateBuffer(WGPUDevice device, const WGPUBufferDescriptor* descriptor) {
  return WGPUBuffer(js::create_buffer(device, descriptor->size, descriptor->usage));
}
void wgpuBufferAddRef(WGPUBuffer buffer) { host::retain(buffer); }
std::uint64_t wgpuBufferGetSize(WGPUBuffer buffer) { return js::buffer_size(buffer); }
WGPUBufferUsage wgpuBufferGetUsage(WGPUBuffer buffer) { return js::buffer_usage(buffer); }
void wgpuBufferUnmap(WGPUBuffer buffer) { js::unmap(buffer); }

// wgk's callbacks only complete the signal that is their user data, which `complete` does too.
WGPUFuture wgpuBufferMapAsync(WGPUBuffer buffer, WGPUMapMode, std::size_t, std::size_t size,
                              WGPUBufferMapCallbackInfo info) {
  js::map(buffer, size, info.userdata1);
  return {};
}
WGPUFuture wgpuQueueOnSubmittedWorkDone(WGPUQueue queue, WGPUQueueWorkDoneCallbackInfo info) {
  js::when_done(queue, info.userdata1);
  return {};
}

// wgk reads one range at a time, from the start of its buffer.
const void* wgpuBufferGetConstMappedRange(WGPUBuffer buffer, std::size_t, std::size_t size) {
  static std::vector<std::byte> copy;
  copy.resize(std::max(copy.size(), size));
  if (!js::read_mapped(buffer, copy.data(), size)) {
    throw wgk::Error(wgk::ErrorCode::device_lost, "cannot read from the device: it is lost");
  }
  return copy.data();
}

WGPUBindGroup wgpuDeviceCreateBindGroup(WGPUDevice device,
                                        const WGPUBindGroupDescriptor* descriptor) {
  std::vector<double> entries;
  for (const WGPUBindGroupEntry& entry : std::span(descriptor->entries, descriptor->entryCount)) {
    entries.insert(entries.end(), {double(reinterpret_cast<std::uintptr_t>(entry.buffer)),
                                   double(entry.offset), double(entry.size)});
  }
  return WGPUBindGroup(
      js::create_bind_group(device, descriptor->layout, entries.data(), descriptor->entryCount));
}

WGPUCommandEncoder wgpuDeviceCreateCommandEncoder(WGPUDevice device,
                                                  const WGPUCommandEncoderDescriptor*) {
  return WGPUCommandEncoder(js::create_encoder(device));
}
void wgpuCommandEncoderCopyBufferToBuffer(WGPUCommandEncoder encoder, WGPUBuffer from,
                                          std::uint64_t from_offset, WGPUBuffer to,
                                          std::uint64_t to_offset, std::uint64_t size) {
  js::copy(encoder, from, from_offset, to, to_offset, size);
}
void wgpuCommandEncoderClearBuffer(WGPUCommandEncoder encoder, WGPUBuffer buffer,
                                   std::uint64_t offset, std::uint64_t size) {
  js::clear(encoder, buffer, offset, size);
}
WGPUComputePassEncoder wgpuCommandEncoderBeginComputePass(WGPUCommandEncoder encoder,
                                                          const WGPUComputePassDescriptor*) {
  return WGPUComputePassEncoder(js::begin_pass(encoder));
}
WGPUCommandBuffer wgpuCommandEncoderFinish(WGPUCommandEncoder encoder,
                                           const WGPUCommandBufferDescriptor*) {
  return WGPUCommandBuffer(js::finish(encoder));
}

void wgpuComputePassEncoderSetPipeline(WGPUComputePassEncoder pass, WGPUComputePipeline pipeline) {
  js::set_pipeline(pass, pipeline);
}
void wgpuComputePassEncoderSetBindGroup(WGPUComputePassEncoder pass, std::uint32_t index,
                                        WGPUBindGroup group, std::size_t, const std::uint32_t*) {
  js::set_bind_group(pass, index, group);
}
void wgpuComputePassEncoderDispatchWorkgroups(WGPUComputePassEncoder pass, std::uint32_t x,
                                              std::uint32_t y, std::uint32_t z) {
  js::dispatch(pass, x, y, z);
}
void wgpuComputePassEncoderEnd(WGPUComputePassEncoder pass) { js::end_pass(pass); }

void wgpuQueueWriteBuffer(WGPUQueue queue, WGPUBuffer buffer, std::uint64_t offset,
                          const void* bytes, std::size_t size) {
  js::write(queue, buffer, offset, bytes, size);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace wgk::gpu {

DeviceInfo describe(WGPUDevice device, WGPUAdapter) {
  std::string json(js::describe(device, nullptr, 0), ' ');
  js::describe(device, json.data(), json.size());
  return parse_device(parse_json(json, "the device", ErrorCode::invalid_argument));
}

namespace backend {

unsigned fork_count() { return 0; }

Signal checked(WGPUDevice device, const std::function<void()>& action) {
  const Signal answer(Signal::Source::device);
  js::open_scopes(device);
  const std::shared_ptr<void> closer(nullptr,
                                     [&](void*) { js::close_scopes(device, answer.lend()); });
  action();
  return answer;
}

Signal submit(WGPUDevice device, WGPUQueue, std::span<const WGPUCommandBuffer> commands) {
  const Signal answer(Signal::Source::device);
  js::submit(device, commands.data(), commands.size(), answer.lend());
  return answer;
}

void compile(WGPUDevice device, const DeviceInfo&, Shader shader,
             std::shared_ptr<Pipeline> pipeline) {  // NOLINT(performance-unnecessary-value-param)
  std::string types;
  for (const WGPUBufferBindingType type : shader.bindings) {
    types += static_cast<char>(type - WGPUBufferBindingType_Uniform);
  }
  pipeline->layout.reset(
      WGPUBindGroupLayout(js::create_layout(device, types.data(), types.size())));
  pipeline->handle.reset(WGPUComputePipeline(
      js::create_pipeline(device, pipeline->layout.get(), shader.name.data(), shader.name.size(),
                          shader.wgsl.data(), shader.wgsl.size(), pipeline->ready.lend())));
}

// The device tells of the other faults, when the commands are submitted.
std::optional<Error> find_fault(WGPUDevice, WGPUBuffer buffer) {
  return js::is_mapped(buffer) ? std::optional(Error(ErrorCode::invalid_argument,
                                                     "a buffer is mapped; unmap it first"))
                               : std::nullopt;
}

Events::Events(WGPUInstance, const OpenDevice& device)
    : device_(device.handle.get()), is_lost_(nullptr) {}

void Events::check_alive() const {
  if (js::is_lost(device_)) {
    fail(ErrorCode::device_lost, "the device is lost");
  }
}

void Events::run_callbacks() const {}

}  // namespace backend
}  // namespace wgk::gpu
