#include "wgk/kernel.hpp"

#include "api/blocking.hpp"
#include "core/fail.hpp"
#include "runtime/calls.hpp"

namespace wgk {

const std::string& Kernel::name() const { return state_->programs->package()->id(); }

Tensors Kernel::operator()(const Call& call) const {
  api::Locked device(*state_->context);
  return device.wait(runtime::call(*state_, call));
}

PreparedCall Kernel::prepare(const Call& call) const {
  api::Locked device(*state_->context);
  return runtime::Access::make<PreparedCall>(device.wait(runtime::prepare(*state_, call)));
}

const Tensors& PreparedCall::outputs() const { return state_->outputs; }
const std::string& PreparedCall::variant() const { return state_->variant; }
std::size_t PreparedCall::dispatch_count() const { return state_->work->dispatches.size(); }

std::uint64_t PreparedCall::scratch_bytes() const {
  std::uint64_t bytes = 0;
  for (const gpu::Range& range : state_->scratch) {
    bytes += range.size;
  }
  return bytes;
}

void PreparedCall::record(WGPUComputePassEncoder pass) const {
  const gpu::Work& work = *state_->work;
  if (pass == nullptr) {
    fail(ErrorCode::invalid_argument, "{}: cannot record into a null pass", work.name);
  }
  const api::Locked device(*state_->context);
  // The caller's commands may outlive every tensor, so none of these buffers is ever reused.
  for (const gpu::Range& range : work.reads) {
    if (const gpu::Failure failure = range.failure()) {
      throw Error(*failure);
    }
    range.buffer->is_single_use = true;
  }
  for (const gpu::Range& range : work.writes) {
    range.set_failure(nullptr);
    range.buffer->is_single_use = true;
    if (work.alarm && range.buffer != work.alarm->buffer) {
      range.buffer->recorded_alarm = work.alarm;
    }
  }
  gpu::record(work.dispatches, pass);
}

void PreparedCall::enqueue() const {
  api::Locked device(*state_->context);
  device->queue.push(state_->work);
  device.wait(device->queue.keep_up());
}

}  // namespace wgk
