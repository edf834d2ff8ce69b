#include "runtime/calls.hpp"

#include <algorithm>

#include "compile/call_part.hpp"
#include "core/fail.hpp"
#include "runtime/call_key.hpp"
#include "runtime/recording.hpp"

namespace wgk::runtime {
namespace {

// The caller's tensor for a port, or none.
Tensor given_tensor(const Call& call, const plan::Port& port) {
  const auto output = call.outputs.find(port.name);
  if (!port.is_input) {
    return output == call.outputs.end() ? Tensor() : output->second;
  }
  const Tensor& input = call.inputs.at(port.name);
  if (output != call.outputs.end() &&
      Access::state(output->second).range != Access::state(input).range) {
    fail(ErrorCode::invalid_argument,
         R"("{}" is updated in place, so its input and its output must be one tensor)", port.name);
  }
  return input;
}

Layout layout_of(const plan::Port& port) { return {port.type.dtype, storage_of(port)}; }

bool fits(const Tensor& given, const plan::Port& port) {
  return given && Access::state(given).layout == layout_of(port);
}

/// A program with its tensors and scratch. Nothing of it is queued yet.
struct BoundCall {
  Places places;
  Tensors outputs;
  std::vector<std::shared_ptr<const void>> held;
  std::vector<WorkPtr> pieces;
};

enum class Use { once, prepared };

Task<Tensor> converted_input(const ContextPtr& context, const plan::Port& port,
                             const Tensor& given) {
  const Tensor tensor =
      co_await new_tensor(context, layout_of(port), port.type.shape, Contents::from_host);
  const bool saturates = port.narrowing == plan::Port::Narrowing::saturating;
  try {
    co_await convert(Access::state(given), Access::state(tensor),
                     saturates ? Overflow::saturate : Overflow::refuse);
  } catch (const Error& error) {
    throw prefixed(fmt::format(R"(input "{}")", port.name), error);
  }
  co_return tensor;
}

// A prepared call's memory is fresh: the caller may submit it ahead of pending calls that use the
// pool's.
Task<BoundCall> bind_call(const ContextPtr& context, const std::string& name,
                          const ProgramPtr& program, const Call& call, Use use) {
  const Contents overwritten = use == Use::once ? Contents::from_shader : Contents::zeros;
  BoundCall bound;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (const plan::Port& port : program->plan->ports) {
    Tensor tensor = given_tensor(call, port);
    if (tensor && !fits(tensor, port) && use == Use::prepared) {
      fail(ErrorCode::invalid_argument,
           R"("{}" is stored as {} but must be stored as {}; a prepared call converts nothing)",
           port.name, storage_name(Access::state(tensor).layout), storage_name(layout_of(port)));
    }
    if (!fits(tensor, port) && port.is_input) {
      tensor = co_await converted_input(context, port, tensor);
    } else if (!fits(tensor, port)) {
      const bool is_written = program->split || program->writes_port[bound.places.ports.size()];
      const Contents contents = is_written ? overwritten : Contents::zeros;
      tensor = co_await new_tensor(context, layout_of(port), port.type.shape, contents);
    }
    bound.places.ports.push_back(Access::state(tensor).range);
    bound.held.push_back(Access::state(tensor).lease);
    if (program->split) {
      (port.is_input ? inputs : outputs).push_back(tensor);
    }
    if (port.is_output) {
      bound.outputs.emplace(port.name, std::move(tensor));
    }
  }
  if (const std::shared_ptr<Recording> split = program->split) {
    check_overlaps(*program, bound.places);
    std::vector<LeasePtr> working;
    for (const std::uint64_t bytes : split->schedule().buffers) {
      working.push_back(co_await lease(context, bytes, overwritten));
      bound.places.scratch.push_back({working.back()->buffer(), 0, bytes});
      bound.held.push_back(working.back());
    }
    const std::shared_ptr<gpu::Work> work = split->work(*context, inputs, outputs, working);
    split->forget_buffers();
    work->name = name;
    bound.pieces = {work};
    co_return bound;
  }
  std::shared_ptr<const gpu::Alarm> alarm;
  for (const plan::Scratch& scratch : program->plan->scratch) {
    if (scratch.id == plan::alarm_id) {
      alarm = program->alarm && use == Use::once ? program->alarm
                                                 : make_alarm(*context, {alarm_message(name)});
      program->alarm = use == Use::once ? alarm : program->alarm;
      bound.places.scratch.push_back(alarm->word(0));
    } else {
      const LeasePtr leased = co_await lease(context, scratch.bytes, overwritten);
      bound.places.scratch.push_back({leased->buffer(), 0, scratch.bytes});
      bound.held.push_back(leased);
    }
  }
  bound.pieces = bind_cached(*context, name, program, bound.places, alarm);
  co_return bound;
}

/// The program with a recording, in which the call runs as a model of one node.
Task<ProgramPtr> with_split(const KernelState& kernel, const Call& call, ProgramPtr program,
                            Use use) {
  const ContextPtr& context = kernel.context;
  const graph::Packages packages;
  HeldWeights weights;
  std::shared_ptr<Recording> split;
  try {
    const graph::Part part = compile::part_of_call(
        packages, kernel.programs->package()->manifest(), request_of(call), program->plan->ports,
        std::min(context->limit("maxStorageBufferBindingSize"), context->limit("maxBufferSize")));
    split = co_await Recording::make(context, part, weights);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) {
      throw Error(*program->excess);
    }
    if (error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::unsupported) {
      fail(error.code(), "{}, and it cannot be split: {}", program->excess->what(), error.what());
    }
    throw;
  }
  // In the device's cache, a lease would keep the device alive. A prepared call has its own alarm.
  if (use == Use::prepared || !weights.empty()) {
    program = std::make_shared<Program>(*program);
    co_await context->queue.flush();
  }
  program->split = std::move(split);
  co_return program;
}

Task<ProgramPtr> program_for(const KernelState& kernel, const Call& call, Use use) {
  try {
    check_owner(kernel.context, call.inputs);
    check_owner(kernel.context, call.outputs);
  } catch (const Error& error) {
    throw prefixed(kernel.programs->package()->manifest().name, error);
  }
  const ProgramPtr program = co_await kernel.programs->get(*kernel.context, call);
  if (program->excess && (use == Use::prepared || !program->split)) {
    co_return co_await with_split(kernel, call, program, use);
  }
  co_return program;
}

}  // namespace

Task<> enqueue(gpu::Queue& queue, std::vector<WorkPtr> pieces) {
  for (const WorkPtr& piece : pieces) {
    queue.push(piece);
    if (piece != pieces.back()) {
      co_await queue.drain();
    }
  }
  co_await queue.keep_up();
}

// A package's errors begin with its name already. Those of this layer get it here.
Task<Tensors> call(const KernelState& kernel, const Call& call) {
  const std::string& name = kernel.programs->package()->manifest().name;
  const ProgramPtr program = co_await program_for(kernel, call, Use::once);
  try {
    BoundCall bound = co_await bind_call(kernel.context, name, program, call, Use::once);
    co_await enqueue(kernel.context->queue, std::move(bound.pieces));
    // Results that were computed in the port's storage move into the caller's tensors.
    for (const plan::Port& port : program->plan->ports) {
      if (const Tensor given = port.is_output ? given_tensor(call, port) : Tensor();
          given && !fits(given, port)) {
        const Tensor computed = std::exchange(bound.outputs.at(port.name), given);
        co_await convert(Access::state(computed), Access::state(given), Overflow::refuse);
      }
    }
    co_return std::move(bound.outputs);
  } catch (const Error& error) {
    throw prefixed(name, error);
  }
}

Task<std::shared_ptr<PreparedState>> prepare(const KernelState& kernel, const Call& call) {
  const std::string& name = kernel.programs->package()->manifest().name;
  const ProgramPtr program = co_await program_for(kernel, call, Use::prepared);
  try {
    if (std::ranges::any_of(program->plan->passes, &plan::Pass::submit_after)) {
      fail(ErrorCode::unsupported,
           R"(variant "{}" has a pass with submitAfter, and a prepared call submits nothing)",
           program->plan->variant);
    }
    BoundCall bound = co_await bind_call(kernel.context, name, program, call, Use::prepared);
    auto prepared =
        std::make_shared<PreparedState>(PreparedState{.context = kernel.context,
                                                      .work = bound.pieces.front(),
                                                      .outputs = std::move(bound.outputs),
                                                      .variant = program->plan->variant,
                                                      .scratch = std::move(bound.places.scratch),
                                                      .program = program,
                                                      .held = std::move(bound.held)});
    if (program->split) {
      prepared->dispatch_names = program->split->dispatch_names();
    } else {
      for (const gpu::Dispatch& dispatch : prepared->work->dispatches) {
        prepared->dispatch_names.push_back(program->steps[dispatch.step].pass->name);
      }
    }
    // A fault that shows only on encoding would otherwise show in the caller's encoder.
    if (!program->is_validated) {
      co_await kernel.context->queue.rehearse(prepared->work);
      program->is_validated = true;
    }
    co_return prepared;
  } catch (const Error& error) {
    throw prefixed(name, error);
  }
}

}  // namespace wgk::runtime
