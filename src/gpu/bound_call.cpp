#include "gpu/bound_call.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"

namespace wgk::gpu {
namespace {

using Source = plan::Binding::Source;

constexpr std::size_t bind_group_bytes = 4096;

const Range& range_of(const Tensor& tensor) { return Access::state(tensor).range; }

// Whether the pass would only copy tensors onto themselves.
bool is_aliased_away(const BoundCall& call, const plan::Pass& pass) {
  const auto is_same_view = [&](const std::pair<std::size_t, std::size_t>& pair) {
    const plan::Binding& input = pass.bindings[pair.first];
    const plan::Binding& output = pass.bindings[pair.second];
    if (input.source != Source::port || output.source != Source::port) {
      return false;
    }
    const TensorState& from = Access::state(call.ports[input.index]);
    const TensorState& to = Access::state(call.ports[output.index]);
    return from.range == to.range && from.layout == to.layout;
  };
  return !pass.view_aliases.empty() && std::ranges::all_of(pass.view_aliases, is_same_view);
}

bool may_share_bytes(const BoundCall& call, std::size_t first, std::size_t second) {
  const auto pairs_them = [&](const plan::Pass& pass) {
    return is_aliased_away(call, pass) && std::ranges::any_of(pass.view_aliases, [&](auto pair) {
             return pass.bindings[pair.first].index == first &&
                    pass.bindings[pair.second].index == second;
           });
  };
  const std::vector<plan::Pass>& passes = call.program->plan.passes;
  return passes.empty() || std::ranges::any_of(passes, pairs_them);
}

// Across passes too: whether such a call works would otherwise depend on the variant.
void check_overlaps(const BoundCall& call) {
  const std::vector<plan::Port>& ports = call.program->plan.ports;
  for (std::size_t second = 0; second < ports.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      if ((ports[first].is_output || ports[second].is_output) &&
          range_of(call.ports[first]).overlaps(range_of(call.ports[second])) &&
          !may_share_bytes(call, first, second)) {
        fail(ErrorCode::invalid_argument, R"("{}" and "{}" overlap in their buffer)",
             ports[first].name, ports[second].name);
      }
    }
  }
}

// WebGPU tracks a buffer's use as a whole, whatever the offsets.
void check_usages(const plan::Pass& pass, std::span<const Range> ranges) {
  for (std::size_t second = 0; second < ranges.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const plan::Binding& one = pass.bindings[first];
      const plan::Binding& other = pass.bindings[second];
      if (ranges[first].buffer == ranges[second].buffer && one.writable != other.writable) {
        fail(ErrorCode::invalid_argument,
             R"("{}" and "{}" are in one buffer, which a dispatch cannot bind both read-only and )"
             "writable",
             one.name, other.name);
      }
      if (one.writable && other.writable && ranges[first].overlaps(ranges[second])) {
        fail(ErrorCode::invalid_argument, R"("{}" and "{}" are both writable, and overlap)",
             one.name, other.name);
      }
    }
  }
}

Dispatch bind_step(WGPUDevice device, const BoundCall& call, std::size_t index) {
  const Program::Step& step = call.program->steps[index];
  std::vector<Range> ranges = step.uniforms;
  for (std::size_t slot = 0; slot < ranges.size(); ++slot) {
    const plan::Binding& binding = step.pass->bindings[slot];
    if (binding.source == Source::port) {
      ranges[slot] = range_of(call.ports[binding.index]);
    } else if (binding.source == Source::scratch) {
      ranges[slot] = call.scratch_range(binding.index);
    }
  }
  check_usages(*step.pass, ranges);
  return {step.pipeline, create_bind_group(device, *step.pipeline, ranges), step.pass->workgroups,
          index};
}

// An empty tensor's word is never written, so a failure that it inherited must not count.
Range bytes_used(const Tensor& tensor) {
  Range range = range_of(tensor);
  if (std::ranges::find(tensor.shape(), 0) != tensor.shape().end()) {
    range.size = 0;
  }
  return range;
}

std::shared_ptr<Work> new_piece(const BoundCall& call, const std::string& name) {
  auto work = std::make_shared<Work>(Work{.name = name});
  const std::vector<plan::Port>& ports = call.program->plan.ports;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].is_input) {
      work->reads.push_back(bytes_used(call.ports[index]));
    }
    if (ports[index].is_output) {
      work->writes.push_back(bytes_used(call.ports[index]));
    }
  }
  for (std::size_t index = 0; index < call.scratch.size(); ++index) {
    work->writes.push_back(call.scratch_range(index));
  }
  return work;
}

std::vector<WorkPtr> bind_steps(WGPUDevice device, const BoundCall& call, const std::string& name) {
  const std::vector<Program::Step>& steps = call.program->steps;
  std::shared_ptr<Work> piece = new_piece(call, name);
  std::vector<WorkPtr> pieces{piece};
  ErrorScope scope(device);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (is_aliased_away(call, *steps[index].pass)) {
      continue;
    }
    piece->dispatches.push_back(bind_step(device, call, index));
    if (steps[index].pass->submit_after) {
      pieces.push_back(piece = new_piece(call, name));
    }
  }
  scope.check("cannot bind the tensors");
  return pieces;
}

// Empty if a buffer is the caller's, which a cache would keep alive.
std::string binding_key(const BoundCall& call) {
  std::vector<std::uint64_t> words;
  words.reserve(1 + 2 * call.ports.size() + call.scratch.size());
  words.push_back(reinterpret_cast<std::uintptr_t>(call.program.get()));
  for (const Tensor& tensor : call.ports) {
    const Range& range = range_of(tensor);
    if (range.buffer->shared) {
      return {};
    }
    words.insert(words.end(), {reinterpret_cast<std::uintptr_t>(range.buffer.get()), range.offset});
  }
  for (const LeasePtr& lease : call.scratch) {
    words.push_back(reinterpret_cast<std::uintptr_t>(lease->buffer().get()));
  }
  return {reinterpret_cast<const char*>(words.data()), std::span{words}.size_bytes()};
}

}  // namespace

Tensors BoundCall::outputs() const {
  Tensors named;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (const plan::Port& port = program->plan.ports[index]; port.is_output) {
      named.emplace(port.name, ports[index]);
    }
  }
  return named;
}

Range BoundCall::scratch_range(std::size_t index) const {
  return {scratch[index]->buffer(), 0, program->plan.scratch[index].bytes};
}

BoundCall bind(const ContextPtr& context, const std::string& name, ProgramPtr program,
               std::vector<Tensor> ports, Contents scratch_contents) {
  BoundCall call{.program = std::move(program), .ports = std::move(ports)};
  check_overlaps(call);
  for (const plan::Scratch& scratch : call.program->plan.scratch) {
    call.scratch.push_back(std::make_shared<const Lease>(context, scratch.bytes, scratch_contents));
  }
  std::string key = binding_key(call);
  if (const BoundWork* known = context->pool.bound_work().find(key)) {
    call.pieces = known->pieces;
    return call;
  }
  call.pieces = bind_steps(context->device.get(), call, name);
  if (!key.empty()) {
    context->pool.bound_work().insert(std::move(key), {call.program, call.pieces},
                                      bind_group_bytes * (1 + call.program->steps.size()));
  }
  return call;
}

}  // namespace wgk::gpu
