#include "gpu/programs.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "gpu/call_key.hpp"
#include "gpu/error_scope.hpp"

namespace wgk::gpu {
namespace {

std::size_t bytes_of(const Program& program) {
  constexpr std::size_t bookkeeping = 4096;
  std::size_t bytes = bookkeeping;
  for (const Program::Step& step : program.steps) {
    bytes += step.pass->wgsl.capacity() + bookkeeping;
  }
  return bytes;
}

plan::Pass clearing_pass(const Context& context, const plan::Scratch& scratch, std::size_t index) {
  const std::uint64_t threads =
      std::min({std::uint64_t{256}, context.limit("maxComputeInvocationsPerWorkgroup"),
                context.limit("maxComputeWorkgroupSizeX")});
  const std::uint64_t workgroups =
      std::min(round_up(scratch.bytes / 4, threads) / threads,
               std::min<std::uint64_t>(65535, context.limit("maxComputeWorkgroupsPerDimension")));
  return {
      .name = "clear " + scratch.id,
      .shader = "the shader that clears scratch",
      .wgsl = fmt::format("@group(0) @binding(0) var<storage, read_write> words: array<u32>;\n"
                          "@compute @workgroup_size({0})\n"
                          "fn main(@builtin(global_invocation_id) id: vec3u,\n"
                          "        @builtin(num_workgroups) groups: vec3u) {{\n"
                          "  for (var i = id.x; i < arrayLength(&words); i += groups.x * {0}u) {{\n"
                          "    words[i] = 0u;\n"
                          "  }}\n"
                          "}}\n",
                          threads),
      .bindings = {{.name = scratch.id,
                    .source = plan::Binding::Source::scratch,
                    .index = index,
                    .writable = true}},
      .workgroups = {static_cast<std::uint32_t>(workgroups), 1, 1}};
}

// A program's uniforms never change, so they share one buffer that is written once.
void upload_uniforms(Context& context, Program& program) {
  const std::uint64_t alignment = context.limit("minUniformBufferOffsetAlignment") / 4;
  const auto buffer = std::make_shared<Buffer>();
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
  *buffer = std::move(*create_buffer(context.device.get(), bytes.size(),
                                     WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst));
  ++context.statistics.buffers_created;
  context.queue.write({buffer, 0, bytes.size()}, bytes);
}

ProgramPtr compile(Context& context, plan::Plan plan) {
  auto program = std::make_shared<Program>();
  program->plan = std::move(plan);
  const std::vector<plan::Scratch>& scratch = program->plan.scratch;
  for (std::size_t index = 0; index < scratch.size(); ++index) {
    if (scratch[index].zero_init && !program->plan.passes.empty()) {
      program->clears.push_back(clearing_pass(context, scratch[index], index));
    }
  }
  program->writes_port.resize(program->plan.ports.size());
  for (const std::vector<plan::Pass>* passes : {&program->clears, &program->plan.passes}) {
    for (const plan::Pass& pass : *passes) {
      program->steps.push_back({.pass = &pass, .pipeline = context.pipelines.get(pass)});
      for (const plan::Binding& binding : pass.bindings) {
        if (binding.source == plan::Binding::Source::port && binding.writable) {
          program->writes_port[binding.index] = true;
        }
      }
    }
  }
  upload_uniforms(context, *program);
  return program;
}

}  // namespace

Programs::Programs(PackagePtr package, const DeviceInfo& info)
    : package_(std::move(package)), planner_(package_, info) {
  // An address would not do, as the cache outlives this object.
  static std::atomic<std::uint64_t> made = 0;
  identity_ = fmt::format("{}:", ++made);
}

ProgramPtr Programs::get(Context& context, const Call& call) {
  std::string key = identity_ + key_of(call);
  if (const ProgramPtr* cached = context.programs.find(key)) {
    for (const Program::Step& step : (*cached)->steps) {
      context.pipelines.touch(*step.pipeline);
    }
    return *cached;
  }
  plan::Plan plan = make_plan(context, call);
  ++context.statistics.plans_made;
  try {
    ProgramPtr program = compile(context, std::move(plan));
    if (std::ranges::all_of(program->steps, [&](const Program::Step& step) {
          return context.pipelines.holds(*step.pipeline);
        })) {
      context.programs.insert(std::move(key), program, bytes_of(*program));
    }
    return program;
  } catch (const Error& error) {
    throw prefixed(package_->manifest().name, error);
  }
}

plan::Plan Programs::make_plan(const Context& context, const Call& call) const {
  plan::Request request = request_of(call);
  if (context.chooser && request.variant.empty()) {
    if (std::optional<Choice> choice = context.chooser(*package_, request)) {
      request.variant = std::move(choice->variant);
      request.tunables.merge(choice->tunables);
    }
  }
  return planner_.plan(request);
}

}  // namespace wgk::gpu
