#include "bench/floor.hpp"

#include "api/internal.hpp"
#include "bench/timer.hpp"
#include "package/package.hpp"

namespace wgk::bench {
namespace {

// The empty dispatch binds the target too, so that it waits for the one before, as real calls do.
constexpr const char* copy_manifest = R"json({
  "domain": "wgk",
  "name": "Copy",
  "inputs": { "x": { "dtype": "uint32" } },
  "outputs": { "y": { "dtype": "uint32", "shape": "shapes.x" } },
  "tunables": { "VECTORS": { "default": 1 }, "NOISE": { "default": false } },
  "derive": {
    "threads": "min(256, device.limits.maxComputeInvocationsPerWorkgroup, device.limits.maxComputeWorkgroupSizeX)",
    "count": "numel(shapes.x) // 4",
    "groups": "ceilDiv(count, threads * tunables.VECTORS) if tunables.VECTORS > 0 else 1",
    "layers": "ceilDiv(groups, device.limits.maxComputeWorkgroupsPerDimension)"
  },
  "variants": [{
    "id": "copy",
    "passes": [{
      "shader": "copy.wgsl.jinja",
      "bindings": [
        { "name": "x", "elementType": "vec4<u32>" },
        { "name": "y", "elementType": "vec4<u32>" }
      ],
      "dispatch": { "x": "ceilDiv(groups, layers)", "y": "layers" }
    }]
  }]
})json";

constexpr const char* copy_template = R"wgsl({{ env.wgsl.resourceDeclarations }}

@compute @workgroup_size({{ threads }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let first =
      (group.y * {{ ceilDiv(groups, layers) }}u + group.x) * {{ threads * tunables.VECTORS }}u + lane;
{% for i in range(tunables.VECTORS) %}
{% if tunables.NOISE %}
  let value{{ i }} = (vec4u(first * first) + vec4u(1, 2, 3, 4)) * 2654435769u;
{% else %}
  let value{{ i }} = x[min(first + {{ i * threads }}u, {{ count - 1 }}u)];
{% endif %}
{% endfor %}
{% for i in range(tunables.VECTORS) %}
  if (first + {{ i * threads }}u < {{ count }}u) { y[first + {{ i * threads }}u] = value{{ i }}; }
{% endfor %}
}
)wgsl";

/// Well past any GPU's caches. A CPU's are smaller, and it would take too long over so much.
Tensor allocate_for_copy(const Device& device) {
  const DeviceInfo& info = device.info();
  const std::uint64_t bytes =
      std::min({std::uint64_t{info.is_software ? 8U : 256U} << 20U,
                info.limits.at("maxStorageBufferBindingSize"), info.limits.at("maxBufferSize")});
  return device.allocate(DType::uint32, {static_cast<std::int64_t>(bytes / 16 * 4)});
}

PreparedCall prepare(const Tensor& source, const Tensor& target, Values tunables) {
  const package::PackagePtr package =
      package::load_files({{"manifest.json", copy_manifest}, {"copy.wgsl.jinja", copy_template}});
  return api::make_kernel(source.device(), package)
      .prepare(
          {.inputs = {{"x", source}}, .outputs = {{"y", target}}, .tunables = std::move(tunables)});
}

/// Fills `source` with noise first, since some GPUs compress zeros and copy them faster.
PreparedCall fastest_copy(const Tensor& source, const Tensor& target) {
  const Tensor& unread = target;
  prepare(unread, source, {{"NOISE", true}}).enqueue();
  constexpr double batch_seconds = 0.004;
  std::vector<PreparedCall> copies;
  for (const int vectors : {1, 2, 4}) {
    copies.push_back(prepare_copy(source, target, vectors));
  }
  std::vector<double> times;
  times.reserve(copies.size());
  for (const PreparedCall& copy : copies) {
    times.push_back(time_call(copy, batch_seconds));
  }
  return copies[static_cast<std::size_t>(std::ranges::min_element(times) - times.begin())];
}

}  // namespace

bool Floor::differs_from(const Floor& other) const {
  const auto apart = [](double a, double b) { return std::max(a, b) > 1.15 * std::min(a, b); };
  return apart(bytes_per_second, other.bytes_per_second) ||
         apart(dispatch_seconds, other.dispatch_seconds);
}

PreparedCall prepare_copy(const Tensor& source, const Tensor& target, int vectors_per_thread) {
  return prepare(source, target, {{"VECTORS", vectors_per_thread}});
}

FloorMeter::FloorMeter(const Device& device)
    : source_(allocate_for_copy(device)),
      target_(allocate_for_copy(device)),
      copy_(fastest_copy(source_, target_)),
      empty_(prepare_copy(source_, target_, 0)) {}

Floor FloorMeter::measure(double batch_seconds) const {
  return {
      .bytes_per_second = 2 * static_cast<double>(copy_bytes()) / time_call(copy_, batch_seconds),
      .dispatch_seconds = time_call(empty_, batch_seconds)};
}

}  // namespace wgk::bench
