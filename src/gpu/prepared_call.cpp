#include "core/fail.hpp"
#include "gpu/bound_call.hpp"

namespace wgk {

const Tensors& PreparedCall::outputs() const { return state_->outputs; }
const std::string& PreparedCall::variant() const { return state_->call.program->plan.variant; }
std::size_t PreparedCall::dispatch_count() const { return state_->work()->dispatches.size(); }

std::uint64_t PreparedCall::scratch_bytes() const {
  std::uint64_t bytes = 0;
  for (const plan::Scratch& scratch : state_->call.program->plan.scratch) {
    bytes += scratch.bytes;
  }
  return bytes;
}

void PreparedCall::record(WGPUComputePassEncoder pass) const {
  const gpu::Work& work = *state_->work();
  if (pass == nullptr) {
    fail(ErrorCode::invalid_argument, "{}: cannot record into a null pass", work.name);
  }
  const auto lock = state_->context->lock();
  // The caller's commands may outlive every tensor, so none of these buffers is ever reused.
  for (const gpu::Range& range : work.reads) {
    if (const gpu::Failure failure = range.failure()) {
      throw Error(*failure);
    }
    range.buffer->is_recorded = true;
  }
  for (const gpu::Range& range : work.writes) {
    range.set_failure(nullptr);
    range.buffer->is_recorded = true;
  }
  gpu::record(work.dispatches, pass);
}

void PreparedCall::enqueue() const {
  const auto lock = state_->context->lock();
  state_->context->queue.push(state_->work());
}

namespace gpu {

const plan::Plan& plan_of(const PreparedCall& call) {
  return Access::state(call).call.program->plan;
}

void poison_scratch(const PreparedCall& call, std::uint32_t word) {
  const PreparedState& state = Access::state(call);
  const auto lock = state.context->lock();
  for (std::size_t index = 0; index < state.call.scratch.size(); ++index) {
    const Range range = state.call.scratch_range(index);
    const std::vector<std::uint32_t> words(range.size / 4, word);
    state.context->queue.write(range, std::as_bytes(std::span{words}));
  }
}

}  // namespace gpu
}  // namespace wgk
