#include "runtime/binding.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace wgk::runtime {
namespace {

using Source = plan::Binding::Source;

constexpr std::size_t bind_group_bytes = 4096;

// Whether the pass would only copy tensors onto themselves.
bool is_aliased_away(const plan::Plan& plan, const Places& places, const plan::Pass& pass) {
  const auto is_same_view = [&](const std::pair<std::size_t, std::size_t>& pair) {
    const plan::Binding& input = pass.bindings[pair.first];
    const plan::Binding& output = pass.bindings[pair.second];
    if (input.source != Source::port || output.source != Source::port) {
      return false;
    }
    const plan::Port& from = plan.ports[input.index];
    const plan::Port& to = plan.ports[output.index];
    return places.ports[input.index] == places.ports[output.index] &&
           from.type.dtype == to.type.dtype && storage_of(from) == storage_of(to);
  };
  return !pass.view_aliases.empty() && std::ranges::all_of(pass.view_aliases, is_same_view);
}

bool may_share_bytes(const plan::Plan& plan, const Places& places, std::size_t first,
                     std::size_t second) {
  const auto pairs_them = [&](const plan::Pass& pass) {
    return is_aliased_away(plan, places, pass) &&
           std::ranges::any_of(pass.view_aliases, [&](auto pair) {
             return pass.bindings[pair.first].index == first &&
                    pass.bindings[pair.second].index == second;
           });
  };
  return plan.passes.empty() || std::ranges::any_of(plan.passes, pairs_them);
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

gpu::Dispatch bind_step(WGPUDevice device, const Program& program, const Places& places,
                        std::size_t index) {
  const Program::Step& step = program.steps[index];
  std::vector<Range> ranges = step.uniforms;
  for (std::size_t slot = 0; slot < ranges.size(); ++slot) {
    if (const plan::Binding& binding = step.pass->bindings[slot];
        binding.source != Source::uniform) {
      ranges[slot] =
          (binding.source == Source::port ? places.ports : places.scratch)[binding.index];
    }
  }
  check_usages(*step.pass, ranges);
  return {step.pipeline, gpu::create_bind_group(device, *step.pipeline, ranges),
          step.pass->workgroups, index};
}

// Empty if a buffer is the caller's, which a cache would keep alive.
std::string binding_key(const Program& program, const Places& places) {
  std::vector<std::uint64_t> words;
  words.reserve(1 + 2 * (places.ports.size() + places.scratch.size()));
  words.push_back(reinterpret_cast<std::uintptr_t>(&program));
  for (const std::vector<Range>* ranges : {&places.ports, &places.scratch}) {
    for (const Range& range : *ranges) {
      if (range.buffer->shared) {
        return {};
      }
      words.insert(words.end(),
                   {reinterpret_cast<std::uintptr_t>(range.buffer.get()), range.offset});
    }
  }
  return {reinterpret_cast<const char*>(words.data()), std::span{words}.size_bytes()};
}

}  // namespace

// Across passes too: whether such a call works would otherwise depend on the variant.
void check_overlaps(const Program& program, const Places& places) {
  const plan::Plan& plan = *program.plan;
  const std::vector<plan::Port>& ports = plan.ports;
  for (std::size_t second = 0; second < ports.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      if ((ports[first].is_output || ports[second].is_output) &&
          places.ports[first].overlaps(places.ports[second]) &&
          (program.excess || !may_share_bytes(plan, places, first, second))) {
        fail(ErrorCode::invalid_argument, R"("{}" and "{}" overlap in their buffer)",
             ports[first].name, ports[second].name);
      }
    }
  }
}

Range bytes_used(Range range, const Shape& shape) {
  range.size = std::ranges::count(shape, 0) == 0 ? range.size : 0;
  return range;
}

std::shared_ptr<const gpu::Alarm> make_alarm(Context& context, std::vector<std::string> messages) {
  constexpr WGPUBufferUsage usage =
      WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
  BufferPtr words =
      gpu::create_buffer(context.handle(), messages.size() * gpu::Alarm::spacing, usage);
  return std::make_shared<const gpu::Alarm>(gpu::Alarm{std::move(words), std::move(messages)});
}

std::string alarm_message(std::string_view name) {
  return fmt::format("{}: an index is out of range", name);
}

std::vector<WorkPtr> bind_program(Context& context, const std::string& name, const Program& program,
                                  const Places& places,
                                  const std::shared_ptr<const gpu::Alarm>& alarm) {
  const plan::Plan& plan = *program.plan;
  check_overlaps(program, places);
  gpu::Work empty{.name = name, .writes = places.scratch, .alarm = alarm};
  for (std::size_t index = 0; index < plan.ports.size(); ++index) {
    const Range range = bytes_used(places.ports[index], plan.ports[index].type.shape);
    if (plan.ports[index].is_input) {
      empty.reads.push_back(range);
    }
    if (plan.ports[index].is_output) {
      empty.writes.push_back(range);
    }
  }
  auto piece = std::make_shared<gpu::Work>(empty);
  std::vector<WorkPtr> pieces{piece};
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    if (const plan::Pass& pass = *program.steps[index].pass; !is_aliased_away(plan, places, pass)) {
      piece->dispatches.push_back(bind_step(context.handle(), program, places, index));
      if (pass.submit_after) {
        pieces.push_back(piece = std::make_shared<gpu::Work>(empty));
      }
    }
  }
  return pieces;
}

std::vector<WorkPtr> bind_cached(Context& context, const std::string& name,
                                 const ProgramPtr& program, const Places& places,
                                 const std::shared_ptr<const gpu::Alarm>& alarm) {
  std::string key = binding_key(*program, places);
  if (const BoundWork* known = context.bound_work.find(key)) {
    return known->pieces;
  }
  std::vector<WorkPtr> pieces = bind_program(context, name, *program, places, alarm);
  if (!key.empty()) {
    context.bound_work.insert(std::move(key), {program, pieces},
                              bind_group_bytes * (1 + program->steps.size()));
  }
  return pieces;
}

}  // namespace wgk::runtime
