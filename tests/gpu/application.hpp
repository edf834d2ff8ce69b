#pragma once

#include <wgpu.h>

#include <cstring>

#include "api/blocking.hpp"
#include "gpu/adapter.hpp"
#include "toys.hpp"

namespace wgk::test {

using gpu::Owned;

/// A program with a device of its own. It sets no error or device-lost callback, so wgpu-native
/// ends the process at any error that wgk lets through.
class Application {
 public:
  static constexpr WGPUBufferUsage readable_and_writable =
      WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

  Application() : Application(api::wait(gpu::choose_adapter(""))) {}
  explicit Application(gpu::Adapter chosen) : adapter_(std::move(chosen)) {
    const auto receive = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView,
                            void* destination,
                            void*) { static_cast<Owned<WGPUDevice>*>(destination)->reset(device); };
    wgpuAdapterRequestDevice(
        adapter(), nullptr,
        {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = &device_});
    REQUIRE(device() != nullptr);
    queue_.reset(wgpuDeviceGetQueue(device()));
  }

  [[nodiscard]] WGPUInstance instance() const { return adapter_.instance.get(); }
  [[nodiscard]] WGPUAdapter adapter() const { return adapter_.handle.get(); }
  [[nodiscard]] WGPUDevice device() const { return device_.get(); }

  [[nodiscard]] Owned<WGPUBuffer> empty_buffer(std::uint64_t bytes, WGPUBufferUsage usage,
                                               bool mapped = false) const {
    const WGPUBufferDescriptor descriptor{
        .usage = usage, .size = bytes, .mappedAtCreation = mapped ? 1U : 0U};
    return Owned<WGPUBuffer>(wgpuDeviceCreateBuffer(device(), &descriptor));
  }

  [[nodiscard]] Owned<WGPUBuffer> buffer(const Floats& contents) const {
    Owned<WGPUBuffer> created = empty_buffer(4 * contents.size(), readable_and_writable);
    wgpuQueueWriteBuffer(queue_.get(), created.get(), 0, contents.data(), 4 * contents.size());
    return created;
  }

  /// The same instance and adapter, for a second device.
  [[nodiscard]] gpu::Adapter shared_adapter() const {
    wgpuAdapterAddRef(adapter());
    return {adapter_.instance, Owned<WGPUAdapter>(adapter()), adapter_.info};
  }

  /// Has WebGPU call `action` once all that is submitted has run.
  void when_done(std::function<void()> action) const {
    using Action = std::function<void()>;
    const auto receive = [](WGPUQueueWorkDoneStatus, void* held, void*) {
      (*std::unique_ptr<Action>(static_cast<Action*>(held)))();
    };
    wgpuQueueOnSubmittedWorkDone(queue_.get(), {.mode = WGPUCallbackMode_AllowSpontaneous,
                                                .callback = receive,
                                                .userdata1 = new Action(std::move(action))});
  }

  /// Submits one compute pass, which `record` fills.
  void run_pass(const std::function<void(WGPUComputePassEncoder)>& record) const {
    submit([&](WGPUCommandEncoder encoder) {
      const Owned<WGPUComputePassEncoder> pass(
          wgpuCommandEncoderBeginComputePass(encoder, nullptr));
      record(pass.get());
      wgpuComputePassEncoderEnd(pass.get());
    });
  }

  /// The whole buffer, read without wgk.
  [[nodiscard]] Floats read(WGPUBuffer source) const {
    const std::uint64_t bytes = wgpuBufferGetSize(source);
    const auto staging = empty_buffer(bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    submit([&](WGPUCommandEncoder encoder) {
      wgpuCommandEncoderCopyBufferToBuffer(encoder, source, 0, staging.get(), 0, bytes);
    });
    wgpuBufferMapAsync(staging.get(), WGPUMapMode_Read, 0, bytes,
                       {.mode = WGPUCallbackMode_AllowSpontaneous,
                        .callback = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {}});
    wgpuDevicePoll(device(), 1, nullptr);
    Floats contents(bytes / 4);
    std::memcpy(contents.data(), wgpuBufferGetConstMappedRange(staging.get(), 0, bytes), bytes);
    return contents;
  }

 private:
  void submit(const std::function<void(WGPUCommandEncoder)>& encode) const {
    const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device(), nullptr));
    encode(encoder.get());
    const Owned<WGPUCommandBuffer> commands(wgpuCommandEncoderFinish(encoder.get(), nullptr));
    WGPUCommandBuffer handle = commands.get();
    wgpuQueueSubmit(queue_.get(), 1, &handle);
  }

  gpu::Adapter adapter_;
  Owned<WGPUDevice> device_;
  Owned<WGPUQueue> queue_;
};

}  // namespace wgk::test
