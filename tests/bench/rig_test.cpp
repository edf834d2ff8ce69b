#include <chrono>
#include <thread>

#include "bench/scale.hpp"
#include "bench/tuner.hpp"
#include "support.hpp"

namespace wgk::bench {
namespace {

Job scale_job(std::int64_t count, int factor) {
  return {{.inputs = {{"x", {{DType::float32, {count}}}}}, .attributes = {{"factor", factor}}}};
}

Tuning tune_scale(const Job& job, const TunableSpace& space) {
  Rig rig({.device = {.quiet = true}, .batch_seconds = 0.001});
  Tuning tuning;
  const auto refuse = [](const Job&, const std::string& why) { throw std::runtime_error(why); };
  rig.run(api::make_kernel(rig.device(), test::scale_package()), {&job, 1}, "",
          {[&](const Job&, Workload& workload) { tuning = tune(rig, workload, space); }, refuse,
           refuse});
  return tuning;
}

TEST_CASE("the floor is a copy or a dispatch, whichever takes longer") {
  const Floor floor{.bytes_per_second = 1e9, .dispatch_seconds = 2e-6};
  CHECK(floor.seconds(1000) == 2e-6);
  CHECK(floor.seconds(5000) == 5e-6);
  CHECK_FALSE(floor.differs_from({1.05e9, 2.1e-6}));
  CHECK(floor.differs_from({0.5e9, 2e-6}));
}

TEST_CASE("the floor's copy moves every word") {
  const Device device({.quiet = true});
  const plan::TensorType type{DType::uint32, {4 * 1031}};
  const HostTensor words = testing::generate(type, {.kind = testing::Data::Kind::bits});
  for (const int vectors : {1, 2, 4}) {
    const Tensor target = device.allocate(type.dtype, type.shape);
    prepare_copy(device.upload(words), target, vectors).enqueue();
    CHECK((target.to_host().bytes == words.bytes));
  }
}

TEST_CASE("cached noise is what would have been generated") {
  const Device device({.quiet = true});
  InputCache cache(device, 1U << 20U);
  const auto check = [&](const plan::TensorType& type, const testing::Data& data) {
    const plan::Port port{.name = "x", .type = type, .storage = type.dtype};
    const HostTensor wanted = testing::generate(type, data);
    CHECK((cache.on_host(port, data).bytes == wanted.bytes));
    CHECK((cache.on_device(port, data).to_host().bytes == wanted.bytes));
  };
  check({DType::float16, {10, 100}}, {});
  const std::uint64_t buffers = device.statistics().live_bytes;
  check({DType::float16, {3, 7}}, {});
  CHECK(device.statistics().live_bytes == buffers);
  check({DType::float16, {2000}}, {});
  check({DType::float16, {2000}}, {.seed = 1});
  check({DType::float16, {2000}}, {.scale = 2});
  check({DType::float32, {2000}}, {});
  CHECK_FALSE(InputCache::serves({}, {.order = testing::Data::Order::ascending}));
}

TEST_CASE("ballast runs, except during a pause") {
  using namespace std::chrono_literals;
  Ballast ballast({});
  const auto passes = [&](std::uint64_t count) {
    for (int tries = 0; tries < 3000 && ballast.batches_run() <= count; ++tries) {
      std::this_thread::sleep_for(10ms);
    }
    return ballast.batches_run() > count;
  };
  REQUIRE(passes(0));
  std::uint64_t count = 0;
  {
    const Ballast::Pause pause(&ballast);
    count = ballast.batches_run();
    std::this_thread::sleep_for(200ms);
    CHECK(ballast.batches_run() == count);
  }
  CHECK(passes(count));
}

TEST_CASE("tuning finds a faster variant, or faster tunables") {
  CHECK(tune_scale(scale_job(4096, 2), {}).better.value().variant == "quick");
  const Point tuned =
      tune_scale(scale_job(4095, 2), {{"ROUNDS", {4000, "many", 20}}}).better.value();
  CHECK(tuned.variant == "slow");
  CHECK(tuned.tunables == Values{{"ROUNDS", 20}});
  CHECK(tuned.check == Check::right);
}

TEST_CASE("tuning keeps no wrong result, however fast") {
  const Tuning alone = tune_scale(scale_job(4095, 3), {});
  CHECK_FALSE(alone.better.has_value());
  REQUIRE(alone.wrong.size() == 1);
  CHECK(alone.wrong[0].variant == "wrong");
  CHECK(tune_scale(scale_job(4096, 3), {}).better.value().variant == "quick");

  Job misjudged = scale_job(4, 2);
  misjudged.spec.outputs["y"].data = testing::Data{.seed = 5};
  CHECK_THROWS_WITH(tune_scale(misjudged, {}), doctest::Contains("own choice, slow, is wrong"));
}

}  // namespace
}  // namespace wgk::bench
