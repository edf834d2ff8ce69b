#include <random>

#include "api/blocking.hpp"
#include "api/internal.hpp"
#include "gpu/adapter.hpp"
#include "gpu/backend.hpp"
#include "runtime/tensors.hpp"
#include "shaders.hpp"

namespace wgk::test {
namespace {

void pretend_metal(DeviceInfo& info) {
  info.backend = "metal";
  gpu::backend::add_unreported_facts(info);
}

// Like an adopted one, it keeps the limits that it was opened with.
Device metal_device() {
  const Device gpu = new_device({.adapter = "llvmpipe"});
  DeviceInfo& info = runtime::Access::context(gpu)->info;
  const DeviceInfo real = info;
  pretend_metal(info);
  info.subgroup_min_size = real.subgroup_min_size;
  info.subgroup_max_size = real.subgroup_max_size;
  return gpu;
}

}  // namespace

TEST_CASE("on Metal, 256 threads a workgroup are reported and requested") {
  gpu::Adapter adapter = api::wait(gpu::choose_adapter("llvmpipe"));
  auto expected = adapter.info.limits;
  for (const char* name : {"maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX",
                           "maxComputeWorkgroupSizeY", "maxComputeWorkgroupSizeZ"}) {
    CHECK(std::exchange(expected.at(name), 256) == 1024);
  }
  pretend_metal(adapter.info);
  CHECK(adapter.info.limits == expected);
  CHECK(gpu::describe(api::wait(gpu::open_device(adapter, {})).handle.get(), adapter.handle.get())
            .limits == expected);
}

TEST_CASE("on Metal, a larger workgroup is refused even if the device allows it") {
  const Device gpu = metal_device();
  CHECK(run_wgsl(gpu, "", "y[t] = 1;", 256, 256) == Words(256, 1));
  check_throws(ErrorCode::shader, {"<= 256", "maxComputeInvocationsPerWorkgroup"},
               [&] { run_wgsl(gpu, "", "y[t] = 1;", 257, 257); });
  check_throws(ErrorCode::shader, {"<= 256"}, [&] {
    run_wgsl(gpu, "@compute @workgroup_size(16, min(4, 5), 8) fn other() {}", "");
  });
}

TEST_CASE("on Metal, built-in shaders are zeroed too, and give the same results") {
  const Device metal = metal_device();
  const Device plain =
      new_device({.adapter = "llvmpipe", .limits = {{"maxComputeInvocationsPerWorkgroup", 256}}});
  Floats x(1 << 16);
  std::iota(x.begin(), x.end(), 0.0F);
  std::ranges::shuffle(x, std::mt19937(1));  // NOLINT(bugprone-random-generator-seed)
  for (const auto& [name, arguments] : {std::pair{"Softmax", Values{}}, {"TopK", {{"k", 50}}}}) {
    const auto run = [&](const Device& gpu) {
      const PreparedCall call =
          gpu.load(name).prepare({.inputs = {{"x", upload_row(gpu, x)}}, .arguments = arguments});
      const std::string& wgsl = api::plan_of(call).passes.at(0).wgsl;
      CHECK((gpu::backend::adapt_wgsl(name, wgsl, gpu.info()).find("wgk_zero") !=
             std::string::npos) == (gpu == metal));
      call.enqueue();
      return call.outputs().begin()->second.to_host().bytes;
    };
    CHECK(run(metal) == run(plain));
  }
}

}  // namespace wgk::test
