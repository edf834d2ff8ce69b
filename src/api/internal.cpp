#include "api/internal.hpp"

#include "api/blocking.hpp"
#include "runtime/calls.hpp"

namespace wgk::api {

using runtime::Access;

Kernel make_kernel(const Device& device, PackagePtr package) {
  return Access::make<Kernel>(std::make_shared<runtime::KernelState>(runtime::KernelState{
      Access::context(device),
      std::make_shared<runtime::Programs>(std::move(package), device.info())}));
}

const PackagePtr& package_of(const Kernel& kernel) {
  return Access::state(kernel).programs->package();
}
const plan::Planner& planner_of(const Kernel& kernel) {
  return Access::state(kernel).programs->planner();
}
plan::Plan plan_or_split(const Kernel& kernel, const plan::Request& request) {
  std::optional<Error> excess;
  return Access::state(kernel).programs->plan_or_split(request, excess);
}
const plan::Plan& plan_of(const PreparedCall& call) { return *Access::state(call).program->plan; }

void set_chooser(const Device& device, Chooser chooser) {
  const Locked locked(*Access::context(device));
  locked->chooser = std::move(chooser);
  ++locked->choosers_set;
  locked->programs.clear();
}

Tensor upload_raw(const Device& device, std::span<const std::byte> bytes) {
  return device.upload(DType::uint32, bytes, {static_cast<std::int64_t>(bytes.size() / 4)});
}

Tensor view(const Tensor& whole, std::uint64_t offset, DType dtype, Shape shape, Storage storage) {
  const runtime::TensorState& state = Access::state(whole);
  return runtime::tensor_in(state.lease, state.range.offset + offset, {dtype, storage},
                            std::move(shape));
}

std::vector<std::byte> read_raw(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.byte_size());
  Locked device(Access::state(tensor).context());
  device.wait(runtime::read_bytes(Access::state(tensor), bytes));
  return bytes;
}

void write_raw(const Tensor& tensor, std::span<const std::byte> bytes) {
  runtime::check_host_size(DType::uint8, {static_cast<std::int64_t>(tensor.byte_size())},
                           bytes.size());
  Locked device(Access::state(tensor).context());
  device.wait(runtime::write_bytes(Access::state(tensor), bytes));
}

void poison_scratch(const PreparedCall& call, std::uint32_t word) {
  const runtime::PreparedState& state = Access::state(call);
  Locked device(*state.context);
  for (const gpu::Range& range : state.scratch) {
    if (!state.work->alarm || range.buffer != state.work->alarm->buffer) {
      const std::vector<std::uint32_t> words(range.size / 4, word);
      device.wait(device->queue.write(range, std::as_bytes(std::span{words})));
    }
  }
}

}  // namespace wgk::api
