#include "runtime/programs.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "graph/packages.hpp"
#include "jinja/template.hpp"
#include "package/tree.hpp"
#include "plan/limits.hpp"
#include "runtime/call_key.hpp"

namespace wgk::runtime {
namespace {

gpu::Shader shader_of(const plan::Pass& pass) {
  gpu::Shader shader{pass.shader, pass.wgsl};
  for (const plan::Binding& binding : pass.bindings) {
    const auto storage =
        binding.writable ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage;
    shader.bindings.push_back(binding.as_uniform ? WGPUBufferBindingType_Uniform : storage);
  }
  return shader;
}

plan::Pass clearing_pass(const Context& context, const plan::Scratch& scratch, std::size_t index) {
  const std::uint64_t threads =
      std::min({std::uint64_t{256}, context.limit("maxComputeInvocationsPerWorkgroup"),
                context.limit("maxComputeWorkgroupSizeX")});
  const std::uint64_t workgroups =
      std::min(round_up(scratch.bytes / 4, threads) / threads,
               std::min<std::uint64_t>(65535, context.limit("maxComputeWorkgroupsPerDimension")));
  const std::string name = "lib/runtime/clear.wgsl.jinja";
  static const jinja::Template shader(
      jinja::splice_includes({name, std::string(package::embedded_text(name))}, {}));
  jinja::Scope scope;
  scope.set("threads", threads);
  return {.name = "clear " + scratch.id,
          .shader = name,
          .wgsl = shader.render(scope),
          .bindings = {{.name = scratch.id,
                        .source = plan::Binding::Source::scratch,
                        .index = index,
                        .writable = true}},
          .workgroups = {static_cast<std::uint32_t>(workgroups), 1, 1}};
}

// A program's uniforms never change, so they share one buffer that is written once.
void upload_uniforms(Context& context, Program& program) {
  const std::uint64_t alignment = context.limit("minUniformBufferOffsetAlignment") / 4;
  const auto buffer = std::make_shared<gpu::Buffer>();
  std::vector<std::uint32_t> words;
  for (Program::Step& step : program.steps) {
    for (const plan::Binding& binding : step.pass->bindings) {
      Range& range = step.uniforms.emplace_back();
      if (binding.source == plan::Binding::Source::uniform) {
        words.resize(round_up(words.size(), alignment));
        range = {buffer, 4 * words.size(), round_up(4 * binding.words.size(), 16)};
        words.insert(words.end(), binding.words.begin(), binding.words.end());
        words.resize((range.offset + range.size) / 4);
      }
    }
  }
  if (words.empty()) {
    return;
  }
  const auto bytes = std::as_bytes(std::span{words});
  *buffer = std::move(*gpu::create_buffer(context.handle(), bytes.size(),
                                          WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst));
  ++context.statistics.buffers_created;
  context.queue.write_now({buffer, 0, bytes.size()}, bytes);
}

}  // namespace

Program::Program(Context& context, std::shared_ptr<const plan::Plan> its_plan)
    : plan(std::move(its_plan)), writes_port(plan->ports.size()) {
  for (std::size_t index = 0; index < plan->scratch.size(); ++index) {
    if (const plan::Scratch& scratch = plan->scratch[index];
        scratch.zero_init && scratch.id != plan::alarm_id) {
      clears.push_back(clearing_pass(context, scratch, index));
    }
  }
  for (const std::vector<plan::Pass>* passes : {&std::as_const(clears), &plan->passes}) {
    for (const plan::Pass& pass : *passes) {
      steps.push_back({.pass = &pass, .pipeline = context.pipelines.get(shader_of(pass))});
      for (const plan::Binding& binding : pass.bindings) {
        if (binding.source == plan::Binding::Source::port && binding.writable) {
          writes_port[binding.index] = true;
        }
      }
    }
  }
  upload_uniforms(context, *this);
}

Task<> Program::compiled() const {
  for (const Step& step : steps) {
    co_await step.pipeline->ready;
  }
  for (const Step& step : steps) {
    if (const Error* error = step.pipeline->ready.error()) {
      throw Error(*error);
    }
  }
}

std::size_t Program::bytes() const {
  constexpr std::size_t bookkeeping = 4096;
  std::size_t total = bookkeeping;
  for (const Step& step : steps) {
    total += step.pass->wgsl.capacity() + bookkeeping;
  }
  return total;
}

Programs::Programs(package::PackagePtr package, const DeviceInfo& info)
    : package_(std::move(package)), planner_(package_, info) {
  // An address would not do, as the cache outlives this object.
  static std::atomic<std::uint64_t> made = 0;
  identity_ = fmt::format("{}:", ++made);
}

std::shared_ptr<Programs> Programs::of(Context& context, const package::PackagePtr& package) {
  const std::string key = fmt::to_string(fmt::ptr(package.get()));
  const auto* known = context.loaded.find(key);
  return known != nullptr
             ? *known
             : context.loaded.insert(key, std::make_shared<Programs>(package, context.info));
}

Task<ProgramPtr> Programs::get(Context& context, const Call& call) {
  std::string key = identity_ + key_of(call);
  if (const ProgramPtr* cached = context.programs.find(key)) {
    for (const Program::Step& step : (*cached)->steps) {
      context.pipelines.touch(*step.pipeline);
    }
    co_return *cached;
  }
  std::optional<Error> excess;
  const auto planned =
      std::make_shared<const plan::Plan>(plan_or_split(tuned(context, request_of(call)), excess));
  ++context.statistics.plans_made;
  try {
    const auto program = std::make_shared<Program>(context, planned);
    program->excess = excess;
    co_await program->compiled();
    const auto is_held = [&](const Program::Step& step) {
      return context.pipelines.holds(*step.pipeline);
    };
    // Another thread may have made the same one meanwhile.
    if (std::ranges::all_of(program->steps, is_held) && context.programs.find(key) == nullptr) {
      context.programs.insert(std::move(key), program, program->bytes());
    }
    co_return program;
  } catch (const Error& error) {
    throw prefixed(package_->manifest().name, error);
  }
}

plan::Plan Programs::plan_or_split(const plan::Request& request,
                                   std::optional<Error>& excess) const {
  const package::Manifest& manifest = package_->manifest();
  try {
    return planner_.plan(request);
  } catch (const Error& error) {
    // What a stranger's package means is not known, even if it has a familiar name.
    const package::PackagePtr builtin =
        error.code() == ErrorCode::limit_exceeded
            ? graph::Packages().builtin().find("ai.onnx", manifest.name)
            : nullptr;
    if (!builtin || !request.variant.empty() || builtin->digest() != package_->digest()) {
      throw;
    }
    excess = error;
  }
  plan::Plan ports{"split", planner_.ports(request)};
  for (const plan::Port& port : ports.ports) {
    plan::check_fits(planner_.device(), manifest.name + (port.is_input ? ": input" : ": output"),
                     port.name, port.bytes, plan::Holder::buffer);
    if (port.packed || (port.is_input && port.is_output)) {
      throw Error(*excess);
    }
  }
  return ports;
}

plan::Request Programs::tuned(const Context& context, plan::Request request) const {
  return plan::chosen(context.chooser, *package_, std::move(request));
}

}  // namespace wgk::runtime
