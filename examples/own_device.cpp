// An application with a WebGPU device, buffers and a compute pass of its own records Softmax into
// that pass.
#include <wgpu.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <wgk/wgk.hpp>

namespace {

constexpr std::uint64_t row_bytes = 3 * sizeof(float);
// A multiple of every device's minStorageBufferOffsetAlignment.
constexpr std::uint64_t row_offset = 256;

// wgpu-native runs these callbacks before it returns.
WGPUAdapter request_adapter(WGPUInstance instance) {
  WGPUAdapter adapter = nullptr;
  const auto receive = [](WGPURequestAdapterStatus, WGPUAdapter result, WGPUStringView, void* to,
                          void*) { *static_cast<WGPUAdapter*>(to) = result; };
  wgpuInstanceRequestAdapter(instance, nullptr,
                             {.mode = WGPUCallbackMode_AllowSpontaneous,
                              .callback = receive,
                              .userdata1 = static_cast<void*>(&adapter)});
  return adapter;
}

WGPUDevice request_device(WGPUAdapter adapter) {
  WGPUDevice device = nullptr;
  const auto receive = [](WGPURequestDeviceStatus, WGPUDevice result, WGPUStringView, void* to,
                          void*) { *static_cast<WGPUDevice*>(to) = result; };
  wgpuAdapterRequestDevice(adapter, nullptr,
                           {.mode = WGPUCallbackMode_AllowSpontaneous,
                            .callback = receive,
                            .userdata1 = static_cast<void*>(&device)});
  return device;
}

WGPUBuffer create_buffer(WGPUDevice device) {
  const WGPUBufferDescriptor descriptor{
      .usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst,
      .size = row_offset + row_bytes};
  return wgpuDeviceCreateBuffer(device, &descriptor);
}

void run_frame(WGPUDevice device, WGPUQueue queue, const wgk::PreparedCall& softmax) {
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, nullptr);
  WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, nullptr);
  softmax.record(pass);  // The application's own dispatches go before and after it.
  wgpuComputePassEncoderEnd(pass);
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
  wgpuQueueSubmit(queue, 1, &commands);
  wgpuCommandBufferRelease(commands);
  wgpuComputePassEncoderRelease(pass);
  wgpuCommandEncoderRelease(encoder);
}

}  // namespace

int main() {
  WGPUInstance instance = wgpuCreateInstance(nullptr);
  WGPUAdapter adapter = request_adapter(instance);
  WGPUDevice device = adapter == nullptr ? nullptr : request_device(adapter);
  if (device == nullptr) {
    std::cerr << "no WebGPU device\n";
    return 1;
  }
  WGPUQueue queue = wgpuDeviceGetQueue(device);
  WGPUBuffer logits = create_buffer(device);
  WGPUBuffer probabilities = create_buffer(device);

  // Once: plan, compile and bind.
  const wgk::Device gpu = wgk::Device::adopt(device, adapter, instance);
  const wgk::Tensor x = gpu.wrap(logits, row_offset, wgk::DType::float32, {3});
  const wgk::Tensor y = gpu.wrap(probabilities, row_offset, wgk::DType::float32, {3});
  const wgk::PreparedCall softmax =
      gpu.load("Softmax").prepare({.inputs = {{"x", x}}, .outputs = {{"y", y}}});

  // Each frame: only record.
  std::cout.precision(3);
  for (const std::array<float, 3>& row : {std::array<float, 3>{1, 2, 3}, {4, 4, 4}}) {
    wgpuQueueWriteBuffer(queue, logits, row_offset, row.data(), row_bytes);
    run_frame(device, queue, softmax);
    const auto result = y.read<float>();
    std::cout << result[0] << ' ' << result[1] << ' ' << result[2] << '\n';
  }

  // wgk holds references of its own, so the order does not matter.
  wgpuBufferRelease(probabilities);
  wgpuBufferRelease(logits);
  wgpuQueueRelease(queue);
  wgpuDeviceRelease(device);
  wgpuAdapterRelease(adapter);
  wgpuInstanceRelease(instance);
}
