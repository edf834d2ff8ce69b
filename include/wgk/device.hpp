#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "wgk/device_info.hpp"
#include "wgk/device_options.hpp"
#include "wgk/kernel.hpp"
#include "wgk/tensor.hpp"
#include "wgk/webgpu_handles.hpp"

namespace wgk {

namespace runtime {
struct Context;
}

/// A GPU, with its caches and its pending calls. Copies share them. Any thread may use a device
/// and what was made from it: one lock a device orders the calls.
class Device {
 public:
  /// Opens the best adapter: a discrete GPU, an integrated one, and last a software one.
  Device() : Device(DeviceOptions{}) {}
  explicit Device(const DeviceOptions& options);
  /// A move copies, so a `Device` is never empty.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;

  /// Works on the caller's device, holding a reference and leaving its callbacks alone. The
  /// adapter, if given, tells the vendor and the subgroup sizes, which allow faster variants.
  /// With the device's own instance, a GPU that hangs during a wait is a `device_lost` error;
  /// without it, wgpu-native ends the process.
  static Device adopt(WGPUDevice device, WGPUAdapter adapter = nullptr,
                      WGPUInstance instance = nullptr);
  /// Every adapter, the best first.
  static std::vector<DeviceInfo> adapters();

  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] Statistics statistics() const;

  template <ElementRange R>
  [[nodiscard]] Tensor upload(const R& elements, Shape shape,
                              Storage storage = Storage::plain) const {
    return upload(dtype_of<std::ranges::range_value_t<R>>, std::as_bytes(std::span{elements}),
                  std::move(shape), storage);
  }
  /// From host memory, `size_of(dtype)` bytes an element.
  [[nodiscard]] Tensor upload(DType dtype, std::span<const std::byte> bytes, Shape shape,
                              Storage storage = Storage::plain) const;
  [[nodiscard]] Tensor upload(const HostTensor& host, Storage storage = Storage::plain) const;
  /// A tensor of zeros.
  [[nodiscard]] Tensor allocate(DType dtype, Shape shape, Storage storage = Storage::plain) const;
  /// A tensor in the caller's buffer, which needs Storage usage, and CopySrc or CopyDst to be read
  /// or written from the host. `offset` is a multiple of minStorageBufferOffsetAlignment.
  [[nodiscard]] Tensor wrap(WGPUBuffer buffer, std::uint64_t offset, DType dtype, Shape shape,
                            Storage storage = Storage::plain) const;

  /// A built-in operator ("Softmax" or "ai.onnx.Softmax"), or the package in a folder.
  [[nodiscard]] Kernel load(std::string_view name_or_folder) const;

  /// Told why a profile is stale for an operator. It must not use the device.
  using StaleHandler = std::function<void(std::string_view message)>;
  /// Later calls follow a profile saved by `wgk tune`, in place of any earlier one. Throws, and
  /// changes nothing, if it is damaged or for another device. An operator that has changed since it
  /// was tuned runs untuned, and is reported once: to `on_stale`, or else on standard error.
  void use_profile(const std::filesystem::path& file, StaleHandler on_stale = {}) const;

  /// Sends the pending calls to the GPU in one submit.
  void submit() const;
  /// Submits, and waits until the GPU is idle.
  void wait() const;
  /// Waits, and frees the buffers that are kept for reuse.
  void trim() const;

  /// Borrowed while the device lives.
  [[nodiscard]] WGPUDevice native_device() const;
  [[nodiscard]] WGPUQueue native_queue() const;

  bool operator==(const Device& other) const = default;

 private:
  friend struct runtime::Access;
  explicit Device(std::shared_ptr<runtime::Context> context) : context_(std::move(context)) {}

  std::shared_ptr<runtime::Context> context_;
};

}  // namespace wgk
