// run, explain and bench, for a model.

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "api/internal.hpp"
#include "api/timing.hpp"
#include "bench/timer.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/model_call.hpp"
#include "cli/outputs.hpp"
#include "cli/setup.hpp"
#include "compile/schedule.hpp"

namespace wgk::cli {
namespace {

using compile::Schedule;
using Kind = Schedule::Value::Kind;
using Rows = std::vector<std::vector<std::string>>;

constexpr double batch_seconds = 0.005;
constexpr std::size_t profile_runs = 9;
constexpr std::size_t least_runs = 5;
constexpr double wall_seconds = 0.5;

/// "%3 = float32 [1, 384]", or "%1, %2".
std::string tensors_text(const Schedule& schedule, const Schedule::Step& step, bool outputs) {
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < step.ports.size(); ++index) {
    const std::size_t number = step.ports[index].value;
    const Schedule::Value& value = schedule.values[number];
    if (step.plan->ports[index].is_output == outputs) {
      texts.push_back(outputs
                          ? fmt::format("%{}: {} {}", number, to_string(value.type.dtype),
                                        to_string(value.type.shape))
                          : fmt::format("{}{}", value.kind == Kind::weight ? "w" : "%", number));
    }
  }
  return fmt::to_string(fmt::join(texts, ", "));
}

struct Memory {
  std::uint64_t weights = 0;
  std::uint64_t working = 0;
  std::uint64_t tensors = 0;  ///< Inputs and outputs.
};

Memory memory_of(const Schedule& schedule) {
  Memory memory;
  std::set<std::string_view> weights;
  for (const Schedule::Step& step : schedule.steps) {
    for (const Schedule::Place& place : step.ports) {
      if (const Schedule::Value& value = schedule.values[place.value];
          value.kind == Kind::weight && weights.insert(value.key).second) {
        memory.weights += value.bytes();
      }
    }
  }
  for (const Schedule::Value& value : schedule.values) {
    memory.tensors += value.kind == Kind::input || value.kind == Kind::output ? value.bytes() : 0;
  }
  for (const std::uint64_t bytes : schedule.buffers) {
    memory.working += bytes;
  }
  return memory;
}

/// The median, from inputs on the host to outputs on the host.
double wall_time(const ModelCall& call, const Model& model) {
  using Clock = std::chrono::steady_clock;
  std::map<std::string, HostTensor> results;
  std::vector<double> seconds;
  const Clock::time_point first = Clock::now();
  while (seconds.size() < least_runs ||
         Clock::now() - first < std::chrono::duration<double>(wall_seconds)) {
    const Clock::time_point start = Clock::now();
    for (const auto& [name, output] : model.run(call.upload(model.device()))) {
      if (const auto kept = results.find(name); kept == results.end()) {
        results[name] = output.to_host();
      } else {
        output.read(output.dtype(), kept->second.bytes);
      }
    }
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  return bench::median(std::move(seconds));
}

struct KernelTime {
  std::string name;
  std::size_t dispatches = 0;
  double seconds = 0;
};

std::vector<KernelTime> profile_of(const PreparedCall& prepared) {
  std::vector<KernelTime> kernels;
  for (const api::PassTime& pass : api::time_passes(prepared, profile_runs)) {
    auto kernel = std::ranges::find(kernels, pass.name, &KernelTime::name);
    kernel = kernel == kernels.end() ? kernels.insert(kernel, {pass.name}) : kernel;
    ++kernel->dispatches;
    kernel->seconds += pass.seconds;
  }
  std::ranges::sort(kernels, std::greater(), &KernelTime::seconds);
  return kernels;
}

}  // namespace

Status run_model_command(const Options& options) {
  const ModelCall call(options.op, options.words, options);
  const std::vector<std::string> names = package::names_of(call.file.outputs());
  const std::vector<Destination> destinations =
      parse_destinations({call.name, names, names}, options.outputs);
  const Model model = call.open(options);
  deliver(destinations, model.run(call.upload(model.device())), options, {{"model", call.name}});
  return Status::success;
}

Status explain_model_command(const Options& options) {
  const ModelCall call(options.op, options.words, options);
  const DeviceInfo device = describe_device(options);
  const Schedule schedule =
      api::schedule_of(call.file, call.inputs, device, profile_chooser(options, device));
  const Memory memory = memory_of(schedule);
  std::size_t dispatches = 0;
  Value::List steps;
  Rows rows;
  for (const Schedule::Step& step : schedule.steps) {
    dispatches += api::dispatch_count(*step.plan) * step.times;
    const std::string results = tensors_text(schedule, step, true);
    const std::string operands = tensors_text(schedule, step, false);
    rows.push_back(
        {results, fmt::format("{} ({})", step.summary, operands), step.plan->variant, step.node});
    Value::Record record{{"node", step.node},
                         {"computes", step.summary},
                         {"package", step.package},
                         {"variant", step.plan->variant},
                         {"dispatches", api::dispatch_count(*step.plan) * step.times},
                         {"inputs", operands},
                         {"outputs", results}};
    if (options.wgsl) {
      std::vector<std::string> texts(step.plan->passes.size());
      std::ranges::transform(step.plan->passes, texts.begin(), &plan::Pass::wgsl);
      record.emplace_back("wgsl", texts);
    }
    steps.emplace_back(std::move(record));
  }
  if (options.json) {
    print_json(Value::Record{{"model", call.name},
                             {"device", device.name},
                             {"dispatches", dispatches},
                             {"complete", !schedule.next},
                             {"steps", steps},
                             {"memory", Value::Record{{"weights", memory.weights},
                                                      {"working", memory.working},
                                                      {"tensors", memory.tensors}}}});
    return Status::success;
  }
  fmt::print("{} on {}\n\n", call.name, device_title(device));
  print_table(rows, "  ");
  fmt::print(
      "\n{} dispatches{}\nMemory: {} of weights, {} in {} working buffers, {} of inputs and "
      "outputs\n",
      dispatches, schedule.next ? ", and then more that depend on the data" : "",
      bytes_text(memory.weights), bytes_text(memory.working), schedule.buffers.size(),
      bytes_text(memory.tensors));
  for (const Schedule::Step& step :
       options.wgsl ? std::span(schedule.steps) : std::span<const Schedule::Step>()) {
    for (const plan::Pass& pass : step.plan->passes) {
      fmt::print("\n// {}, from {}\n{}\n", step.node, pass.shader, pass.wgsl);
    }
  }
  return Status::success;
}

Status bench_model_command(const Options& options) {
  const ModelCall call(options.words.front(), {options.words.begin() + 1, options.words.end()},
                       options);
  const Model model = call.open(options);
  const double wall = wall_time(call, model);
  Value::Record record{
      {"model", call.name}, {"device", model.device().info().name}, {"wallSeconds", wall}};
  std::string text = fmt::format("{} on {}\n{:.3f} ms from host to host\n", call.name,
                                 device_title(model.device().info()), wall * 1e3);
  Rows rows;
  // One whose shapes depend on data has no one recording to time.
  if (!api::schedule_of(call.file, call.inputs, model.device().info()).next) {
    const PreparedCall prepared = model.prepare(call.upload(model.device()));
    const double gpu =
        bench::time_call(prepared, options.batch_ms > 0 ? options.batch_ms / 1e3 : batch_seconds);
    text += fmt::format(
        "{:.3f} ms on the GPU, in {} dispatches. Each timed alone, which adds a little:\n",
        gpu * 1e3, prepared.dispatch_count());
    Value::List kernels;
    for (const auto& [name, dispatches, seconds] : profile_of(prepared)) {
      kernels.emplace_back(
          Value::Record{{"name", name}, {"dispatches", dispatches}, {"seconds", seconds}});
      rows.push_back(
          {fmt::format("{:9.1f} us", seconds * 1e6), fmt::format("{:4} x", dispatches), name});
    }
    record.insert(
        record.end(),
        {{"gpuSeconds", gpu}, {"dispatches", prepared.dispatch_count()}, {"kernels", kernels}});
  }
  if (options.json) {
    print_json(record);
  } else {
    fmt::print("{}", text);
    print_table(rows, "  ");
  }
  return Status::success;
}

}  // namespace wgk::cli
