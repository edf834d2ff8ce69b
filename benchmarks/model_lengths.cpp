// What a sequence length that a text model has not met costs, and what the model holds on the GPU.
// Usage: model_lengths MODEL.onnx [LONGEST]. Every input must be integers of shape [batch, length].

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <span>
#include <string>
#include <vector>

#include "wgk/wgk.hpp"

namespace {

constexpr double mega = 1e6;

/// Milliseconds, until the GPU has finished.
double time_run(const wgk::Model& model, const wgk::Shape& shape) {
  wgk::Tensors inputs;
  for (const wgk::ModelPort& port : model.file().inputs()) {
    inputs[port.name] = model.device().allocate(port.dtype.value_or(wgk::DType::int64), shape);
  }
  const auto start = std::chrono::steady_clock::now();
  const wgk::Tensors outputs = model.run(inputs);
  model.device().wait();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void report(const std::string& path, std::int64_t longest) {
  const wgk::Device gpu;
  const wgk::Model model(gpu, path);
  std::vector<double> extra;
  for (std::int64_t length = 1; length <= longest; ++length) {
    const std::uint64_t compiled = gpu.statistics().pipelines_compiled;
    const double first = time_run(model, {1, length});
    if (gpu.statistics().pipelines_compiled == compiled) {
      extra.push_back(first - time_run(model, {1, length}));
    }
  }
  fmt::print("Lengths 1 to {} compile {} pipelines.\n", longest,
             gpu.statistics().pipelines_compiled);
  if (!extra.empty()) {
    std::ranges::sort(extra);
    fmt::print(
        "Of the {} that compile none, a first run takes {:.2f} ms more in the median, and {:.2f} "
        "at the 99th centile.\n",
        extra.size(), extra[extra.size() / 2], extra[extra.size() * 99 / 100]);
  }
  time_run(model, {32, 128});
  const wgk::Statistics held = gpu.statistics();
  fmt::print("After 32 x 128, buffers hold {:.1f} MB, and {:.1f} MB more are idle.\n",
             static_cast<double>(held.live_bytes) / mega,
             static_cast<double>(held.pooled_bytes) / mega);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (arguments.size() < 2) {
    fmt::print(stderr, "usage: model_lengths MODEL.onnx [LONGEST]\n");
    return 2;
  }
  report(arguments[1], arguments.size() > 2 ? std::stoll(arguments[2]) : 512);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
