#include "wgk/device.hpp"

#include <cstdio>
#include <mutex>

#include "core/fail.hpp"
#include "gpu/adapter.hpp"
#include "gpu/programs.hpp"
#include "gpu/wgpu_native.hpp"
#include "package/catalog.hpp"

namespace wgk {
namespace {

gpu::ContextPtr open_context(const gpu::Adapter& adapter, const DeviceOptions& options) {
  return gpu::make_context(gpu::open_device(adapter, options), adapter.handle.get(),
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
    : context_(open_context(gpu::choose_adapter(options.adapter), options)) {
  if (info().is_software && !options.quiet) {
    note_software_adapter(info());
  }
}

Device Device::adopt(WGPUDevice device, WGPUAdapter adapter, WGPUInstance instance) {
  if (device == nullptr) {
    fail(ErrorCode::invalid_argument, "cannot adopt a null device");
  }
  wgpuDeviceAddRef(device);
  return Device(gpu::make_context(gpu::Owned<WGPUDevice>(device), adapter, instance, {}));
}

std::vector<DeviceInfo> Device::adapters() {
  std::vector<DeviceInfo> infos;
  for (const gpu::Adapter& adapter : gpu::ranked_adapters()) {
    // Only an open device can measure a software adapter's subgroup size.
    infos.push_back(adapter.info.is_software ? open_context(adapter, {})->info : adapter.info);
  }
  return infos;
}

const DeviceInfo& Device::info() const { return context_->info; }
WGPUDevice Device::native_device() const { return context_->device.get(); }
WGPUQueue Device::native_queue() const { return context_->queue.handle(); }

Statistics Device::statistics() const {
  const auto lock = context_->lock();
  Statistics counts = context_->statistics;
  counts.cached_bytes = counts.pooled_bytes + context_->pipelines.bytes() +
                        context_->programs.weight() + context_->pool.bound_work().weight();
  return counts;
}

Tensor Device::upload(DType dtype, std::span<const std::byte> bytes, Shape shape,
                      Storage storage) const {
  gpu::check_host_size(dtype, shape, bytes.size());
  const auto lock = context_->lock();
  Tensor tensor =
      gpu::new_tensor(context_, {dtype, storage}, std::move(shape), gpu::Contents::from_host);
  tensor.write(dtype, bytes);
  return tensor;
}

Tensor Device::upload(const HostTensor& host, Storage storage) const {
  return upload(host.dtype, host.bytes, host.shape, storage);
}

Tensor Device::allocate(DType dtype, Shape shape, Storage storage) const {
  const auto lock = context_->lock();
  return gpu::new_tensor(context_, {dtype, storage}, std::move(shape), gpu::Contents::zeros);
}

Tensor Device::wrap(WGPUBuffer buffer, std::uint64_t offset, DType dtype, Shape shape,
                    Storage storage) const {
  if (buffer == nullptr) {
    fail(ErrorCode::invalid_argument, "cannot wrap a null buffer");
  }
  if ((wgpuBufferGetUsage(buffer) & WGPUBufferUsage_Storage) == 0) {
    fail(ErrorCode::invalid_argument, "cannot wrap a buffer that lacks the usage Storage");
  }
  const auto lock = context_->lock();
  // A lost device's buffers count as destroyed.
  context_->queue.check_alive();
  if (const std::optional<Error> fault = gpu::native::find_fault(native_device(), buffer)) {
    fail(fault->code(), "cannot wrap the buffer: {}", fault->what());
  }
  return gpu::tensor_in(std::make_shared<const gpu::Lease>(context_, buffer), offset,
                        {dtype, storage}, std::move(shape));
}

Kernel Device::load(std::string_view name_or_folder) const {
  const auto lock = context_->lock();
  if (!context_->catalog) {
    context_->catalog = [catalog = package::Catalog::builtin()](std::string_view name) {
      return catalog.open(name);
    };
  }
  gpu::PackagePtr package = context_->catalog(name_or_folder);
  std::string key = fmt::to_string(fmt::ptr(package.get()));
  const auto* programs = context_->loaded.find(key);
  if (programs == nullptr) {
    programs = &context_->loaded.insert(
        std::move(key), std::make_shared<gpu::Programs>(std::move(package), info()));
  }
  return gpu::Access::make<Kernel>(std::make_shared<gpu::KernelState>(context_, *programs));
}

void Device::submit() const {
  const auto lock = context_->lock();
  context_->queue.flush();
  context_->queue.report_failure();
}

void Device::wait() const {
  const auto lock = context_->lock();
  context_->queue.drain();
  context_->queue.report_failure();
}

void Device::trim() const {
  const auto lock = context_->lock();
  context_->pool.free_idle();
}

namespace gpu {

void set_catalog(const Device& device, std::function<PackagePtr(std::string_view)> catalog) {
  Context& context = *Access::context(device);
  const auto lock = context.lock();
  context.catalog = std::move(catalog);
}

void set_chooser(const Device& device, Chooser chooser) {
  Context& context = *Access::context(device);
  const auto lock = context.lock();
  context.chooser = std::move(chooser);
  context.programs.clear();
}

Tensor upload_raw(const Device& device, std::span<const std::byte> bytes) {
  return device.upload(DType::uint32, bytes, {static_cast<std::int64_t>(bytes.size() / 4)});
}

}  // namespace gpu
}  // namespace wgk
