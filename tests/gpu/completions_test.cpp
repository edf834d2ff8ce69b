#include <fmt/format.h>

#include <future>

#include "application.hpp"
#include "gpu/outcomes.hpp"
#include "gpu/pipelines.hpp"
#include "runtime/tensors.hpp"

namespace wgk::test {
namespace {

Task<int> sum_after(Signal first, Signal second, std::vector<int>& trail) {
  const auto one_after = [](Signal signal, std::vector<int>& marks) -> Task<int> {
    co_await signal;
    if (const Error* error = signal.error()) {
      throw Error(*error);
    }
    marks.push_back(1);
    co_return 1;
  };
  const int one = co_await one_after(first, trail);
  co_return one + co_await one_after(second, trail);
}

gpu::Shader shader(const std::string& body) {
  return {"probe.wgsl", "@compute @workgroup_size(1) fn main() { " + body + " }", {}};
}

}  // namespace

TEST_CASE("a task runs as far as it can, and goes on only when its owner resumes it") {
  const Signal first(Signal::Source::device);
  const Signal second(Signal::Source::device);
  std::vector<int> trail;
  Task<int> task = sum_after(first, second, trail);
  first.complete();
  CHECK(trail.empty());
  REQUIRE(task.state().awaited().is_complete());
  task.state().resume();
  CHECK(trail.size() == 1);
  REQUIRE(!task.state().awaited().is_complete());
  const auto finish = [&] { return api::wait(std::move(task)); };
  SUBCASE("to its result") {
    second.complete();
    CHECK(finish() == 2);
  }
  SUBCASE("to its error") {
    second.complete(Error(ErrorCode::device_lost, "gone"));
    check_throws(ErrorCode::device_lost, {"gone"}, finish);
  }
}

TEST_CASE(
    "a refusal that comes late fails the work that was submitted after it, and depends on it") {
  const auto range = [] { return gpu::Range{std::make_shared<gpu::Buffer>(), 0, 4}; };
  const gpu::Range refused = range();
  const gpu::Range derived = range();
  const gpu::Range rewritten = range();
  const gpu::Range apart = range();
  gpu::StagingPool staging(nullptr, 0);
  gpu::Outcomes outcomes(staging);
  const Signal answer(Signal::Source::device);
  const auto work = [](std::vector<gpu::Range> reads, std::vector<gpu::Range> writes) {
    return std::make_shared<const gpu::Work>(
        gpu::Work{.name = "Add", .reads = std::move(reads), .writes = std::move(writes)});
  };
  outcomes.add({.work = work({}, {refused, rewritten}), .answer = answer});
  outcomes.add({.work = work({refused}, {derived})});
  outcomes.add({.work = work({}, {rewritten, apart})});

  Task<> settled = outcomes.settle(outcomes.count());
  CHECK(!settled.await_ready());
  answer.complete(Error(ErrorCode::out_of_memory, "no room"));
  api::wait(std::move(settled));
  CHECK(refused.failure() != nullptr);
  CHECK(derived.failure() == refused.failure());
  CHECK(rewritten.failure() == nullptr);
  CHECK(apart.failure() == nullptr);
  check_throws(ErrorCode::out_of_memory, {"Add: no room"}, [&] { outcomes.report(); });
  CHECK_NOTHROW(outcomes.report());
}

TEST_CASE(
    "shaders that compile side by side keep their errors from each other, and from other calls") {
  const Application application;
  const Device gpu = Device::adopt(application.device());
  const Device other = Device::adopt(application.device());
  check_still_works(other);
  std::atomic<bool> is_done = false;
  auto calls = std::async(std::launch::async, [&] {
    const Kernel add = toy(other, "add");
    bool is_right = true;
    while (!is_done) {
      is_right &= add({.inputs = {{"x", upload_row(other, Floats{1, 2})}}}).at("y").read<float>() ==
                  Floats{2, 3};
    }
    return is_right;
  });
  api::Locked device(*runtime::Access::context(gpu));
  std::vector<gpu::PipelinePtr> pipelines;
  pipelines.reserve(60);
  for (int index = 0; index < 60; ++index) {
    pipelines.push_back(device->pipelines.get(shader(
        index % 2 == 0 ? fmt::format("_ = {};", index) : fmt::format("_ = missing{};", index))));
  }
  device.wait(device->pipelines.finish_compiles());
  is_done = true;
  CHECK(calls.get());
  for (std::size_t index = 0; index < pipelines.size(); ++index) {
    const Error* error = pipelines[index]->ready.error();
    REQUIRE((error != nullptr) == (index % 2 == 1));
    CHECK((error == nullptr ||
           std::string(error->what()).find(fmt::format("missing{}", index)) != std::string::npos));
  }
}

}  // namespace wgk::test
