#pragma once

#include <fmt/format.h>

#include <numeric>

#include "toys.hpp"

namespace wgk::test {

/// Runs `body` once for each `t` under `threads`, with `x[t] == t`, and gives `y`. Reading `x`
/// keeps a value from being folded.
inline Words run_wgsl(const Device& gpu, std::string_view declarations, std::string_view body,
                      std::size_t outputs = 4, std::size_t threads = 1) {
  const TempFolder package(
      Files{{"manifest.json", R"({
              "domain": "test", "name": "Shader",
              "inputs": {"x": {"dtype": "uint32"}},
              "outputs": {"y": {"dtype": "uint32", "shape": "shapes.x"}},
              "variants": [{"id": "plain", "passes": [
                {"shader": "main.wgsl.jinja", "bindings": ["x", "y"], "dispatch": {"x": 1}}]}]})"},
            {"main.wgsl.jinja",
             fmt::format("{}\n@compute @workgroup_size({})\n"
                         "fn main(@builtin(local_invocation_index) t: u32) {{\n{}\n}}\n"
                         "{{{{ env.wgsl.resourceDeclarations }}}}",
                         declarations, threads, body)}});
  Words x(outputs);
  std::iota(x.begin(), x.end(), 0);
  const Tensor y = upload_row(gpu, Words(outputs));
  gpu.load(package.path().string())({.inputs = {{"x", upload_row(gpu, x)}}, .outputs = {{"y", y}}});
  return y.read<std::uint32_t>();
}

}  // namespace wgk::test
