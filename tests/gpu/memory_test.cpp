#include <malloc.h>

#include <algorithm>
#include <span>

#include "runtime/calls.hpp"
#include "toys.hpp"

namespace wgk::test {
namespace {

#ifdef WGK_SANITIZED
constexpr int stretch = 600;  // Still enough to need a submit and, in all, to evict plans.
constexpr int filling_stretches = 1;
constexpr int measured_stretches = 1;
#else
constexpr int stretch = 1200;
constexpr int filling_stretches = 2;
constexpr int measured_stretches = 7;
#endif
constexpr int all_steps = (filling_stretches + measured_stretches) * stretch;

// Fills every cache, goes on, and checks that a step leaves nothing more on the heap, where
// WebGPU's objects are too. A leak shows in every stretch, so the median one is judged. The driver
// also grows, by 2 MiB on lavapipe, whenever more submits are in flight than ever before: that is
// bounded, but the scheduler decides when it happens.
void check_memory_is_flat(const Device& gpu, const std::function<void(int)>& step) {
  const auto heap_bytes = [] {
    const struct mallinfo heap = mallinfo();
    return std::int64_t{heap.uordblks} + heap.hblkhd;
  };
  std::vector<std::int64_t> growths;
  for (int first = 0; first < all_steps; first += stretch) {
    const std::int64_t before = heap_bytes();
    const std::uint64_t submits = gpu.statistics().submits;
    for (int index = first; index < first + stretch; ++index) {
      step(index);
    }
    // Work that is never submitted would hold its memory.
    CHECK(gpu.statistics().submits >= submits + stretch / 600);
    gpu.wait();
    growths.push_back(heap_bytes() - before);
  }
  const std::span measured = std::span{growths}.last(measured_stretches);
  std::ranges::sort(measured);
#ifndef WGK_SANITIZED
  // The allocator takes some stretches to settle, at up to 100 bytes a step.
  CHECK(measured[measured_stretches / 2] / stretch < 256);
#endif
}

}  // namespace

TEST_CASE("one budget bounds every cache, and an evicted pipeline is let go") {
  constexpr std::uint64_t budget = 16 << 20;
  const Device gpu = new_device({.cache_bytes = budget});
  const auto sum_of_ones = [&](std::int64_t length) {
    return reduce_sum(gpu.upload(std::vector<float>(length, 1), {length})).read<float>().at(0);
  };
  CHECK(sum_of_ones(2) == 2);
  const std::weak_ptr first = [&] {
    const PreparedCall call =
        gpu.load("ReduceSum").prepare({{{"x", gpu.allocate(DType::float32, {2})}}});
    return runtime::Access::state(call).work->dispatches.at(0).pipeline;
  }();
  for (std::int64_t length = 65; length < 1 << 20 && !first.expired(); length += length / 8) {
    CHECK(sum_of_ones(length) == static_cast<float>(length));
    CHECK(gpu.statistics().cached_bytes <= budget);
  }
  CHECK(first.expired());
  CHECK(sum_of_ones(2) == 2);
}

TEST_CASE("a repeated call plans, compiles and allocates once") {
  const Device gpu = new_device();
  const Kernel histogram = toy(gpu, "histogram");
  const Call call{.inputs = {{"x", upload_row(gpu, Words{1, 1})}}};
  CHECK(histogram(call).at("y").read<std::uint32_t>() == Words{0, 2, 0, 0});
  const Statistics first = gpu.statistics();
  for (int repeat = 0; repeat < 1000; ++repeat) {
    histogram(call);
  }
  CHECK(histogram(call).at("y").read<std::uint32_t>() == Words{0, 2, 0, 0});
  const Statistics last = gpu.statistics();
  CHECK(last.plans_made == 1);
  CHECK(last.pipelines_compiled == first.pipelines_compiled);
  CHECK(last.buffers_created == first.buffers_created);
  CHECK(last.submits > first.submits + 1);
}

TEST_CASE("memory is flat over changing shapes that are never read") {
  const Device gpu = new_device({.cache_bytes = 128 << 20});
  const Kernel add = toy(gpu, "add");
  // More shapes than there is room for plans.
  check_memory_is_flat(gpu, [&](int index) {
    add({.inputs = {{"x", gpu.allocate(DType::float32, {index % 50 + 1, index / 50 % 30 + 1})}},
         .tunables = {{"THREADS", 256}}});
  });
  CHECK(gpu.statistics().plans_made == all_steps);
  CHECK(gpu.statistics().pipelines_compiled == 1);
  CHECK(gpu.statistics().live_bytes == 0);
  CHECK(gpu.statistics().pooled_bytes < 2 << 20);
  check_still_works(gpu);
}

TEST_CASE("memory is flat over calls that are prepared and never run") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensor x = upload_row(gpu, Floats{1});
  check_memory_is_flat(gpu, [&](int index) {
    (void)add.prepare({.inputs = {{"x", x}}, .attributes = {{"scale", index}}});
  });
}

TEST_CASE("memory is flat over small uploads that no call follows") {
  const Device gpu = new_device();
  check_memory_is_flat(gpu, [&](int) { upload_row(gpu, Floats{1}); });
  check_still_works(gpu);
}

TEST_CASE("cached bind groups do not keep a freed buffer alive") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  for (const bool is_shown : {false, true}) {
    Tensor x = upload_row(gpu, Floats{1});
    CHECK(add({.inputs = {{"x", x}}}).at("y").read<float>() == Floats{2});
    const std::weak_ptr buffer = runtime::Access::state(x).range.buffer;
    if (is_shown) {
      (void)x.buffer();
    }
    x = {};
    CHECK(buffer.expired() == is_shown);
    gpu.trim();
    CHECK(buffer.expired());
  }
}

TEST_CASE("the pool is bounded, and trim empties it") {
  const Device gpu = new_device();
  std::vector<Tensor> tensors(1000);
  for (Tensor& tensor : tensors) {
    tensor = gpu.allocate(DType::float32, {64});
  }
  CHECK(gpu.statistics().live_bytes == 1000 * 256);
  tensors.clear();
  CHECK(gpu.statistics().live_bytes == 0);
  CHECK(gpu.statistics().pooled_bytes == 256 * 256);

  const Tensor pending = toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{1})}}}).at("y");
  gpu.trim();
  CHECK(gpu.statistics().pooled_bytes == 0);
  CHECK(pending.read<float>() == Floats{2});
}

}  // namespace wgk::test
