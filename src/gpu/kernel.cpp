#include "wgk/kernel.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/bound_call.hpp"
#include "gpu/error_scope.hpp"

namespace wgk {
namespace gpu {
namespace {

// A package's errors begin with its name already. Those of this layer get it here.
template <class Action>
auto in_the_name_of(const KernelState& kernel, Action action) {
  const std::string& name = kernel.programs->package()->manifest().name;
  try {
    return action(name);
  } catch (const Error& error) {
    throw prefixed(name, error);
  }
}

void check_owner(const KernelState& kernel, const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (!tensor) {
      fail(ErrorCode::invalid_argument, R"("{}" is a default-constructed tensor, with no data)",
           name);
    }
    if (Access::state(tensor).lease->context() != kernel.context) {
      fail(ErrorCode::invalid_argument, R"("{}" is a tensor from another device)", name);
    }
  }
}

ProgramPtr program_for(const KernelState& kernel, const Call& call) {
  in_the_name_of(kernel, [&](const std::string&) {
    check_owner(kernel, call.inputs);
    check_owner(kernel, call.outputs);
  });
  return kernel.programs->get(*kernel.context, call);
}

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

Tensor tensor_for(const ContextPtr& context, const plan::Port& port, Contents contents) {
  return new_tensor(context, {port.type.dtype, storage_of(port)}, port.type.shape, contents);
}

Tensor converted_input(const ContextPtr& context, const plan::Port& port, const Tensor& given) {
  Tensor tensor = tensor_for(context, port, Contents::from_host);
  try {
    const bool saturates = port.narrowing == plan::Port::Narrowing::saturating;
    convert(given, tensor, saturates ? Overflow::saturate : Overflow::refuse);
  } catch (const Error& error) {
    throw prefixed(fmt::format(R"(input "{}")", port.name), error);
  }
  return tensor;
}

std::vector<Tensor> general_ports(const ContextPtr& context, const Program& program,
                                  const Call& call) {
  std::vector<Tensor> tensors;
  tensors.reserve(program.plan.ports.size());
  for (const plan::Port& port : program.plan.ports) {
    Tensor given = given_tensor(call, port);
    if (given && given.storage() == storage_of(port)) {
      tensors.push_back(std::move(given));
    } else if (port.is_input) {
      tensors.push_back(converted_input(context, port, given));
    } else {
      const bool is_written = program.writes_port[tensors.size()];
      tensors.push_back(
          tensor_for(context, port, is_written ? Contents::from_shader : Contents::zeros));
    }
  }
  return tensors;
}

std::vector<Tensor> prepared_ports(const ContextPtr& context, const Program& program,
                                   const Call& call) {
  std::vector<Tensor> tensors;
  for (const plan::Port& port : program.plan.ports) {
    const Tensor given = given_tensor(call, port);
    if (given && given.storage() != storage_of(port)) {
      fail(ErrorCode::invalid_argument,
           R"("{}" is stored as {} but must be stored as {}; a prepared call converts nothing)",
           port.name, storage_name(Access::state(given).layout),
           storage_name(Layout{port.type.dtype, storage_of(port)}));
    }
    tensors.push_back(given ? given : tensor_for(context, port, Contents::zeros));
  }
  return tensors;
}

void run(Queue& queue, const BoundCall& call) {
  for (const WorkPtr& piece : call.pieces) {
    queue.push(piece);
    if (piece != call.pieces.back()) {
      queue.drain();
    }
  }
}

// Moves results that were computed in the port's storage into the caller's tensors.
void deliver(const Call& call, const plan::Plan& plan, Tensors& outputs) {
  for (const plan::Port& port : plan.ports) {
    const Tensor given = port.is_output ? given_tensor(call, port) : Tensor();
    if (given && given.storage() != storage_of(port)) {
      convert(std::exchange(outputs.at(port.name), given), given, Overflow::refuse);
    }
  }
}

}  // namespace

Storage storage_of(const plan::Port& port) {
  if (port.packed) {
    return Storage::packed;
  }
  if (port.storage == port.type.dtype) {
    return Storage::plain;
  }
  return port.storage == DType::int32 ? Storage::as_int32 : Storage::as_uint32;
}

Kernel make_kernel(const Device& device, PackagePtr package) {
  return Access::make<Kernel>(std::make_shared<KernelState>(
      Access::context(device), std::make_shared<Programs>(std::move(package), device.info())));
}

const PackagePtr& package_of(const Kernel& kernel) {
  return Access::state(kernel).programs->package();
}

const plan::Planner& planner_of(const Kernel& kernel) {
  return Access::state(kernel).programs->planner();
}

}  // namespace gpu

const std::string& Kernel::name() const { return state_->programs->package()->id(); }

Tensors Kernel::operator()(const Call& call) const {
  const gpu::ContextPtr& context = state_->context;
  const auto lock = context->lock();
  const gpu::ProgramPtr program = gpu::program_for(*state_, call);
  return gpu::in_the_name_of(*state_, [&](const std::string& name) {
    const gpu::BoundCall bound =
        gpu::bind(context, name, program, gpu::general_ports(context, *program, call),
                  gpu::Contents::from_shader);
    gpu::run(context->queue, bound);
    Tensors outputs = bound.outputs();
    gpu::deliver(call, program->plan, outputs);
    return outputs;
  });
}

PreparedCall Kernel::prepare(const Call& call) const {
  const gpu::ContextPtr& context = state_->context;
  const auto lock = context->lock();
  const gpu::ProgramPtr program = gpu::program_for(*state_, call);
  return gpu::in_the_name_of(*state_, [&](const std::string& name) {
    if (std::ranges::any_of(program->plan.passes, &plan::Pass::submit_after)) {
      fail(ErrorCode::unsupported,
           R"(variant "{}" has a pass with submitAfter, and a prepared call submits nothing)",
           program->plan.variant);
    }
    auto prepared = std::make_shared<gpu::PreparedState>();
    prepared->context = context;
    // Fresh scratch: the caller may submit this call ahead of pending ones that use the pool's.
    prepared->call = gpu::bind(context, name, program, gpu::prepared_ports(context, *program, call),
                               gpu::Contents::zeros);
    // A fault that shows only on encoding would otherwise show in the caller's encoder.
    if (!program->is_validated) {
      context->queue.rehearse(prepared->work());
      program->is_validated = true;
    }
    prepared->outputs = prepared->call.outputs();
    return gpu::Access::make<PreparedCall>(std::move(prepared));
  });
}

}  // namespace wgk
