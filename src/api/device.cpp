#include "wgk/device.hpp"

#include <cstdio>
#include <mutex>

#include "api/blocking.hpp"
#include "core/fail.hpp"
#include "gpu/adapter.hpp"
#include "runtime/calls.hpp"

namespace wgk {
namespace {

using api::Locked;

runtime::ContextPtr open_context(const gpu::Adapter& adapter, const DeviceOptions& options) {
  return api::open_context(api::wait(gpu::open_device(adapter, options)), adapter.handle.get(),
                           adapter.instance.get(), options);
}

void note_software_adapter(const DeviceInfo& info) {
  static std::once_flag noted;
  std::call_once(noted, [&] {
    const std::string note =
        fmt::format("wgk: running on the CPU, with the software adapter {}\n", info.name);
    std::fputs(note.c_str(), stderr);
  });
}

}  // namespace

Device::Device(const DeviceOptions& options)
    : context_(open_context(api::wait(gpu::choose_adapter(options.adapter)), options)) {
  if (info().is_software && !options.quiet) {
    note_software_adapter(info());
  }
}

Device Device::adopt(WGPUDevice device, WGPUAdapter adapter, WGPUInstance instance) {
  if (device == nullptr) {
    fail(ErrorCode::invalid_argument, "cannot adopt a null device");
  }
  wgpuDeviceAddRef(device);
  return Device(api::open_context({gpu::Owned<WGPUDevice>(device)}, adapter, instance, {}));
}

std::vector<DeviceInfo> Device::adapters() {
  std::vector<DeviceInfo> infos;
  for (const gpu::Adapter& adapter : api::wait(gpu::ranked_adapters())) {
    // Only an open device can measure a software adapter's subgroup size.
    infos.push_back(adapter.info.is_software ? open_context(adapter, {})->info : adapter.info);
  }
  return infos;
}

const DeviceInfo& Device::info() const { return context_->info; }
WGPUDevice Device::native_device() const { return context_->handle(); }
WGPUQueue Device::native_queue() const { return context_->queue.handle(); }

Statistics Device::statistics() const {
  const Locked device(*context_);
  Statistics counts = context_->statistics;
  counts.cached_bytes = counts.pooled_bytes + context_->pipelines.bytes() +
                        context_->programs.weight() + context_->bound_work.weight();
  return counts;
}

Tensor Device::upload(DType dtype, std::span<const std::byte> bytes, Shape shape,
                      Storage storage) const {
  runtime::check_host_size(dtype, shape, bytes.size());
  Locked device(*context_);
  Tensor tensor = device.wait(
      runtime::new_tensor(context_, {dtype, storage}, std::move(shape), gpu::Contents::from_host));
  device.wait(runtime::write_elements(runtime::Access::state(tensor), bytes));
  return tensor;
}

Tensor Device::upload(const HostTensor& host, Storage storage) const {
  return upload(host.dtype, host.bytes, host.shape, storage);
}

Tensor Device::allocate(DType dtype, Shape shape, Storage storage) const {
  Locked device(*context_);
  return device.wait(
      runtime::new_tensor(context_, {dtype, storage}, std::move(shape), gpu::Contents::zeros));
}

Tensor Device::wrap(WGPUBuffer buffer, std::uint64_t offset, DType dtype, Shape shape,
                    Storage storage) const {
  if (buffer == nullptr) {
    fail(ErrorCode::invalid_argument, "cannot wrap a null buffer");
  }
  if ((wgpuBufferGetUsage(buffer) & WGPUBufferUsage_Storage) == 0) {
    fail(ErrorCode::invalid_argument, "cannot wrap a buffer that lacks the usage Storage");
  }
  const Locked device(*context_);
  // A lost device's buffers count as destroyed.
  context_->queue.events().check_alive();
  if (const std::optional<Error> fault = gpu::backend::find_fault(native_device(), buffer)) {
    fail(fault->code(), "cannot wrap the buffer: {}", fault->what());
  }
  return runtime::tensor_in(std::make_shared<const runtime::Lease>(context_, buffer), offset,
                            {dtype, storage}, std::move(shape));
}

Kernel Device::load(std::string_view name_or_folder) const {
  const Locked device(*context_);
  return runtime::Access::make<Kernel>(std::make_shared<runtime::KernelState>(runtime::KernelState{
      context_, runtime::Programs::of(*device, device->catalog.open(name_or_folder))}));
}

void Device::submit() const {
  Locked device(*context_);
  device.wait(device->queue.flush());
  context_->queue.report_failure();
}

void Device::wait() const {
  Locked device(*context_);
  device.wait(device->queue.drain());
  context_->queue.report_failure();
}

void Device::trim() const {
  Locked device(*context_);
  device.wait(device->trim());
}

}  // namespace wgk
