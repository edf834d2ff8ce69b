// What wgk costs the calling thread, each figure beside its target. Times are that thread's CPU
// time, which leaves out waiting for the GPU. Exits with 1 if a target is missed.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <functional>
#include <random>
#include <vector>

#include "gpu/handles.hpp"
#include "wgk/wgk.hpp"

namespace wgk {
namespace {

constexpr int batches = 15;
constexpr int calls_per_batch = 500;
constexpr std::int64_t longest_row = 4096;

class Report {
 public:
  void add(std::string_view what, double figure, double target, std::string_view unit) {
    fmt::print("{:<54} {:>7.1f} {:<3} at most {:<5} {}\n", what, figure, unit, target,
               figure <= target ? "ok" : "MISSED");
    std::fflush(stdout);
    all_met_ = all_met_ && figure <= target;
  }
  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  bool all_met_ = true;
};

double microseconds_of(const std::function<void()>& action) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e6 * static_cast<double>(time.tv_sec) + 1e-3 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  action();
  return now() - start;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

double microseconds_per_call(const Device& gpu, const std::function<void()>& run_batch) {
  std::vector<double> samples;
  for (int batch = 0; batch < batches; ++batch) {
    samples.push_back(microseconds_of(run_batch) / calls_per_batch);
    gpu.wait();
  }
  return median(samples);
}

// WebGPU does most of a dispatch's work when the encoder finishes, so that is timed too.
double time_recording(const Device& gpu, const PreparedCall& call) {
  std::vector<gpu::Owned<WGPUCommandBuffer>> recordings;
  const double per_call = microseconds_per_call(gpu, [&] {
    const gpu::Owned<WGPUCommandEncoder> encoder(
        wgpuDeviceCreateCommandEncoder(gpu.native_device(), nullptr));
    const gpu::Owned<WGPUComputePassEncoder> pass(
        wgpuCommandEncoderBeginComputePass(encoder.get(), nullptr));
    for (int index = 0; index < calls_per_batch; ++index) {
      call.record(pass.get());
    }
    wgpuComputePassEncoderEnd(pass.get());
    recordings.emplace_back(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  });
  for (const auto& recording : recordings) {
    wgpuQueueSubmit(gpu.native_queue(), 1, std::array{recording.get()}.data());
  }
  gpu.wait();
  return per_call / static_cast<double>(call.dispatch_count());
}

// With its share of the submit.
double time_repeating(const Device& gpu, const std::function<void()>& call) {
  return microseconds_per_call(gpu, [&] {
    for (int index = 0; index < calls_per_batch; ++index) {
      call();
    }
    gpu.submit();
  });
}

// The whole call, over the lengths at which it made a plan and compiled no shader.
double time_new_shapes(const Device& gpu, std::int64_t first_length,
                       const std::function<Call(std::int64_t)>& call_for, const Kernel& kernel) {
  std::vector<double> samples;
  for (std::int64_t length = first_length; length < first_length + 200; ++length) {
    const Call call = call_for(length);
    const Statistics before = gpu.statistics();
    const double microseconds = microseconds_of([&] { kernel(call); });
    const Statistics after = gpu.statistics();
    if (after.plans_made > before.plans_made &&
        after.pipelines_compiled == before.pipelines_compiled) {
      samples.push_back(microseconds);
    }
  }
  gpu.wait();
  return median(samples);
}

void measure_calls(const Device& gpu, Report& report) {
  const Kernel kernel = gpu.load("Softmax");
  const Tensor x = gpu.allocate(DType::float32, {4, 256});
  const Call call{.inputs = {{"x", x}}};
  report.add("Recording a prepared call, a dispatch", time_recording(gpu, kernel.prepare(call)), 5,
             "us");
  report.add("A repeated general call", time_repeating(gpu, [&] { kernel(call); }), 25, "us");
  report.add("A repeated typed call", time_repeating(gpu, [&] { softmax(x); }), 25, "us");
}

void measure_planning(const Device& gpu, Report& report) {
  const std::vector<std::pair<std::string, std::function<void(Call&, std::int64_t)>>> operators{
      {"Softmax", [](Call&, std::int64_t) {}},
      {"LayerNormalization",
       [&](Call& call, std::int64_t length) {
         call.inputs["scale"] = call.inputs["b"] = gpu.allocate(DType::float32, {length});
       }},
      {"ReduceSumSquare",
       [](Call& call, std::int64_t) { call.attributes["axes"] = std::vector{1}; }},
      {"ArgMin", [](Call& call, std::int64_t) { call.attributes["axis"] = 1; }},
      {"TopK", [](Call& call, std::int64_t) { call.arguments["k"] = 50; }}};
  for (const auto& entry : operators) {
    const auto call_for = [&](std::int64_t length) {
      Call call{.inputs = {{"x", gpu.allocate(DType::float32, {2, length})}}};
      entry.second(call, length);
      return call;
    };
    // A long row takes several passes.
    for (const std::int64_t length : {1100, 150000}) {
      report.add(fmt::format("A new shape, {}, rows of about {}", entry.first, length),
                 time_new_shapes(gpu, length, call_for, gpu.load(entry.first)), 100, "us");
    }
  }
}

double peak_resident_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

// A decoding loop: each step's row is one longer than the last, and each layer calls Softmax.
void measure_decoding(const Device& gpu, Report& report) {
  constexpr int layers = 7;
  constexpr int sweeps = 4;
  const auto sweep = [&] {
    for (std::int64_t length = 1; length <= longest_row; ++length) {
      Tensor x = gpu.allocate(DType::float32, {1, length});
      for (int layer = 0; layer < layers; ++layer) {
        x = softmax(x);
      }
    }
    gpu.wait();
  };
  const auto buffer_mebibytes = [&] {
    const Statistics now = gpu.statistics();
    return static_cast<double>(now.live_bytes + now.pooled_bytes) / (1 << 20);
  };

  sweep();
  report.add(fmt::format("Pipelines for Softmax over lengths 1 to {}", longest_row),
             static_cast<double>(gpu.statistics().pipelines_compiled), 48, "");
  const double resident = peak_resident_mebibytes();
  const double buffers = buffer_mebibytes();
  for (int repeat = 0; repeat < sweeps; ++repeat) {
    sweep();
  }
  const std::string calls = fmt::format("over {} more calls", sweeps * longest_row * layers);
  // A leak of 128 bytes a call would exceed this.
  report.add("Growth of peak host memory " + calls, peak_resident_mebibytes() - resident, 12,
             "MiB");
  report.add("Growth of GPU buffers " + calls, buffer_mebibytes() - buffers, 1, "MiB");
}

// Every operator in turn, on small tensors whose shapes hardly ever repeat.
void measure_changing_shapes(Report& report) {
  constexpr int calls = 100'000;
  constexpr std::array names{"ReduceSum",    "ReduceSumSquare", "ReduceMean", "ReduceMax",
                             "ReduceMin",    "ReduceProd",      "ReduceL1",   "ReduceL2",
                             "ReduceLogSum", "ReduceLogSumExp", "ArgMin",     "ArgMax",
                             "Softmax",      "LogSoftmax"};
  const Device gpu({.quiet = true});
  std::minstd_rand dice(1);  // NOLINT(bugprone-random-generator-seed): runs are to be alike.
  const auto below = [&](unsigned end) { return static_cast<std::int64_t>(dice() % end); };
  std::uint64_t compiled_early = 0;
  for (int call = 0; call < calls; ++call) {
    const std::string_view name = names.at(call % names.size());
    const Tensor x = gpu.allocate(DType::float32, {1 + below(39), 1 + below(39), 1 + below(39)});
    const Values axis = name.starts_with("Reduce") ? Values{{"axes", std::vector{below(3)}}}
                                                   : Values{{"axis", below(3)}};
    std::ignore = gpu.load(name)({.inputs = {{"x", x}}, .attributes = axis}).at("y").to_host();
    compiled_early = call < calls / 4 ? gpu.statistics().pipelines_compiled : compiled_early;
  }
  const std::uint64_t compiled = gpu.statistics().pipelines_compiled;
  report.add(fmt::format("Pipelines for {} calls of random shapes", calls),
             static_cast<double>(compiled), 200, "");
  report.add("Of those, compiled after the first quarter",
             static_cast<double>(compiled - compiled_early), 1, "");
  report.add("Peak memory of the process", peak_resident_mebibytes(), 380, "MiB");
}

}  // namespace
}  // namespace wgk

int main(int count, char** arguments) {
  try {
    const wgk::Device gpu;
    fmt::print("{} ({})\n", gpu.info().name, gpu.info().driver);
    wgk::Report report;
    // By itself, so that the peak of memory is its own.
    if (count > 1 && std::string_view(arguments[1]) == "--changing-shapes") {
      wgk::measure_changing_shapes(report);
      return report.all_met() ? 0 : 1;
    }
    // First, while no pipeline is compiled and nothing else has raised the peak of memory.
    wgk::measure_decoding(gpu, report);
    wgk::measure_calls(gpu, report);
    wgk::measure_planning(gpu, report);
    return report.all_met() ? 0 : 1;
  } catch (const wgk::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
