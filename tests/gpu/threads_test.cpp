#include <algorithm>
#include <chrono>
#include <thread>

#include "toys.hpp"

namespace wgk::test {
namespace {

constexpr int thread_count = 4;
constexpr int rounds = 25;

void on_threads(const std::function<void(int)>& work, int count = thread_count) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back(work, thread);
  }
}

}  // namespace

TEST_CASE("threads share a device, a kernel and a tensor, and each gets its own errors") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensor shared = upload_row(gpu, Floats{1, 2});
  on_threads([&](int thread) {
    for (int round = 0; round < rounds; ++round) {
      const auto addend = static_cast<float>(100 * thread + round);
      const Tensor sum =
          add({.inputs = {{"x", shared}}, .arguments = {{"addend", addend}}}).at("y");
      const Tensor own = upload_row(gpu, Floats(round + 1, addend));
      const PreparedCall call = add.prepare({.inputs = {{"x", own}}});
      call.enqueue();
      check_throws(ErrorCode::shader, {"no_such_name"},
                   [&] { add({.inputs = {{"x", own}}, .variant = "misspelt"}); });
      CHECK(sum.read<float>() == Floats{addend + 1, addend + 2});
      CHECK(call.outputs().at("y").read<float>() == Floats(round + 1, addend + 1));
      CHECK(gpu.wrap(shared.buffer(), 0, DType::float32, {1}).read<float>() == Floats{1});
      round % 2 == 0 ? gpu.submit() : gpu.trim();
      CHECK(gpu.statistics().live_bytes > 0);
    }
  });
}

TEST_CASE("threads that each adopt one device get their own errors") {
  const Device owner = new_device();
  on_threads([&](int) {
    const Device gpu = Device::adopt(owner.native_device());
    const Kernel add = toy(gpu, "add");
    for (int round = 0; round < rounds; ++round) {
      const Tensor x = upload_row(gpu, Floats{1});
      check_throws(ErrorCode::shader, {"no_such_name"},
                   [&] { add({.inputs = {{"x", x}}, .variant = "misspelt"}); });
      // Each asks, in a scope, whether the device is lost.
      CHECK_NOTHROW(for (int submit = 0; submit < 200; ++submit) { gpu.submit(); });
      CHECK(add({.inputs = {{"x", x}}}).at("y").read<float>() == Floats{2});
    }
  });
}

// A thread that used two functions would take the lock in one, and hide its absence in the other.
TEST_CASE("every function may run beside every other") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensor x = upload_row(gpu, Floats{1});
  const Call call{.inputs = {{"x", x}}, .outputs = {{"y", gpu.allocate(DType::float32, {1})}}};
  const PreparedCall prepared = add.prepare({.inputs = {{"x", x}}});
  std::vector<Tensor> doomed(rounds);
  std::ranges::generate(doomed, [&] { return gpu.allocate(DType::float32, {1}); });
  std::vector<Tensor> allocated;
  std::vector<Tensor> uploaded;
  const std::vector<std::function<void()>> actions{
      [&] { add(call); },
      [&] { (void)add.prepare(call); },
      [&] { prepared.enqueue(); },
      [&] { allocated.push_back(gpu.allocate(DType::float32, {1})); },
      [&] { uploaded.push_back(upload_row(gpu, Floats{5})); },
      [&] { doomed.pop_back(); },
      [&] { x.write(Floats{1}); },
      [&] { (void)x.read<float>(); },
      [&] { (void)x.buffer(); },
      [&] { (void)gpu.load("ArgMin"); },
      [&] { (void)gpu.statistics(); },
      [&] { gpu.submit(); },
      [&] { gpu.wait(); },
      [&] { gpu.trim(); }};
  on_threads(
      [&](int thread) {
        for (int round = 0; round < rounds; ++round) {
          actions[thread]();
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
      },
      static_cast<int>(actions.size()));
  CHECK(call.outputs.at("y").read<float>() == Floats{2});
  CHECK(prepared.outputs().at("y").read<float>() == Floats{2});
  CHECK(uploaded.back().read<float>() == Floats{5});
  CHECK(gpu.statistics().live_bytes == (3 + 2 * rounds) * 256);
}

TEST_CASE("the passes of one call are never split by another thread's") {
  const Device gpu = new_device();
  const Kernel histogram = toy(gpu, "histogram");
  const Tensor x = upload_row(gpu, Words{1, 3, 3});
  const PreparedCall prepared = histogram.prepare({.inputs = {{"x", x}}});
  on_threads([&](int thread) {
    const Call call{.inputs = {{"x", x}}, .variant = thread % 2 == 0 ? "two_submits" : ""};
    for (int round = 0; round < rounds; ++round) {
      prepared.enqueue();
      CHECK(histogram(call).at("y").read<std::uint32_t>() == Words{0, 1, 0, 2});
      CHECK(prepared.outputs().at("y").read<std::uint32_t>() == Words{0, 1, 0, 2});
    }
  });
}

TEST_CASE("threads race to the first use of a built-in operator") {
  const Device gpu = new_device();
  on_threads([&](int thread) {
    const Tensor x = upload_row(gpu, Floats(thread + 1, 2));
    CHECK(reduce_sum(x).read<float>() == Floats{2.0F * static_cast<float>(thread + 1)});
  });
}

TEST_CASE("threads open and close devices of their own") {
  on_threads([](int) { check_still_works(new_device()); });
}

}  // namespace wgk::test
