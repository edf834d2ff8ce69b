#include <algorithm>
#include <numeric>

#include "toys.hpp"

namespace wgk::test {

TEST_CASE("the default device is the first adapter, and software comes last") {
  const std::vector<DeviceInfo> adapters = Device::adapters();
  REQUIRE(!adapters.empty());
  CHECK(std::ranges::is_sorted(adapters, {}, &DeviceInfo::is_software));
  CHECK(new_device().info().name == adapters.front().name);
  CHECK(new_device({.adapter = adapters.back().name.substr(1)}).info().name ==
        adapters.back().name);
  check_throws(ErrorCode::no_adapter, {"abacus", adapters.front().name},
               [] { new_device({.adapter = "abacus"}); });
}

TEST_CASE("options take limits and features away") {
  const Device gpu = new_device({.default_limits = true,
                                 .limits = {{"maxStorageBufferBindingSize", 64}},
                                 .without = {"subgroups"}});
  CHECK(gpu.info().limits.at("maxComputeWorkgroupStorageSize") == 16384);
  CHECK(!gpu.info().features.contains("subgroups"));
  CHECK(gpu.info().subgroup_max_size == 0);
  check_throws(ErrorCode::limit_exceeded, {"Add", "68", "maxStorageBufferBindingSize"},
               [&] { toy(gpu, "add")({.inputs = {{"x", gpu.allocate(DType::float32, {17})}}}); });
  CHECK(gpu.statistics().submits == 0);
  check_still_works(gpu);
}

TEST_CASE("bad options are refused by name") {
  check_throws(invalid, {"\"subgroups\""}, [] { new_device({.without = {"subgroup"}}); });
  check_throws(invalid, {"\"maxBufferSize\""},
               [] { new_device({.limits = {{"maxBuferSize", 1024}}}); });
  check_throws(invalid, {"maxBindGroups", "4294967297"},
               [] { new_device({.limits = {{"maxBindGroups", 4294967297}}}); });
  check_throws(invalid, {"power of two"},
               [] { new_device({.limits = {{"minStorageBufferOffsetAlignment", 100}}}); });
}

TEST_CASE("standard subgroup WGSL runs, at a size within the stated range") {
  const Device gpu = new_device();
  const Call call{.inputs = {{"x", gpu.allocate(DType::uint32, {128})}}};
  if (!gpu.info().features.contains("subgroups")) {
    check_throws(ErrorCode::unsupported, {"subgroups"}, [&] { toy(gpu, "elect")(call); });
    return;
  }
  const Words sizes = toy(gpu, "elect")(call).at("y").read<std::uint32_t>();
  CHECK(std::accumulate(sizes.begin(), sizes.end(), 0U) == 128);
  CHECK(std::ranges::max(sizes) >= gpu.info().subgroup_min_size);
  CHECK(std::ranges::max(sizes) <= gpu.info().subgroup_max_size);
}

TEST_CASE("without shader-f16, a package that needs it says so") {
  const Device gpu = new_device({.without = {"shader-f16"}});
  const Tensor one = upload_row(gpu, std::vector{Float16{0x3C00}});
  check_throws(ErrorCode::unsupported, {"Add", "shader-f16"},
               [&] { toy(gpu, "add")({.inputs = {{"x", one}}}); });
  CHECK(one.read<Float16>()[0].bits == 0x3C00);
  check_still_works(gpu);
}

// NOLINTBEGIN(bugprone-use-after-move, performance-move-const-arg)
TEST_CASE("handles that were moved from stay safe to use") {
  Device gpu = new_device();
  Kernel add = toy(gpu, "add");
  Tensor x = upload_row(gpu, Floats{1});
  PreparedCall call = add.prepare({.inputs = {{"x", x}}});
  const std::tuple moved{std::move(gpu), std::move(add), std::move(call), std::move(x)};
  CHECK(gpu == std::get<Device>(moved));
  CHECK(add.name() == "test.Add");
  call.enqueue();
  CHECK(call.outputs().at("y").read<float>() == Floats{2});
  check_throws(ErrorCode::invalid_argument, {"no data"}, [&] { (void)x.shape(); });
}
// NOLINTEND(bugprone-use-after-move, performance-move-const-arg)

}  // namespace wgk::test
