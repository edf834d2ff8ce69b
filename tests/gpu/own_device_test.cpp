#include <algorithm>
#include <cstdlib>
#include <new>

#include "application.hpp"

#ifndef WGK_SANITIZED
namespace {
std::size_t& allocations() {
  thread_local std::size_t count = 0;
  return count;
}
}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void* operator new(std::size_t bytes) {
  ++allocations();
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) {
    return memory;
  }
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(cppcoreguidelines-no-malloc)
#endif

namespace wgk::test {

TEST_CASE("calls are recorded into the application's pass, on its buffers and offsets") {
  const Application application;
  const Device gpu = Device::adopt(application.device(), application.adapter());
  CHECK(gpu.native_device() == application.device());
  Floats contents(192, -7);
  std::ranges::copy(Floats{1, 2, 3}, &contents[64]);
  const auto input = application.buffer(contents);
  const auto output = application.buffer(Floats(192, -7));

  const Kernel add = toy(gpu, "add");
  const PreparedCall first =
      add.prepare({.inputs = {{"x", gpu.wrap(input.get(), 256, DType::float32, {3})}}});
  const PreparedCall second =
      add.prepare({.inputs = {{"x", first.outputs().at("y")}},
                   .attributes = {{"scale", 10}},
                   .wanted = {"negated"},
                   .outputs = {{"y", gpu.wrap(output.get(), 512, DType::float32, {3})},
                               {"negated", gpu.wrap(output.get(), 0, DType::float32, {3})}}});
  application.run_pass([&](WGPUComputePassEncoder pass) {
    first.record(pass);
    second.record(pass);
  });

  Floats expected(192, -7);
  std::ranges::copy(Floats{-2, -3, -4}, expected.begin());
  std::ranges::copy(Floats{21, 31, 41}, &expected[128]);
  CHECK(application.read(output.get()) == expected);
  CHECK(application.read(input.get()) == contents);
}

TEST_CASE("recording allocates, plans and submits nothing") {
  const Application application;
  const Device gpu = Device::adopt(application.device());
  const PreparedCall call =
      toy(gpu, "histogram").prepare({.inputs = {{"x", upload_row(gpu, Words{2, 0, 2})}}});
  const Statistics before = gpu.statistics();
  application.run_pass([&](WGPUComputePassEncoder pass) {
#ifndef WGK_SANITIZED
    const std::size_t allocations_before = allocations();
    call.record(pass);
    const std::size_t allocations_made = allocations() - allocations_before;
    CHECK(allocations_before > 0);
    CHECK(allocations_made == 0);
#endif
    for (int repeat = 0; repeat < 100; ++repeat) {
      call.record(pass);
    }
  });
  const Statistics after = gpu.statistics();
  CHECK(after.buffers_created == before.buffers_created);
  CHECK(after.live_bytes == before.live_bytes);
  CHECK(after.plans_made == before.plans_made);
  CHECK(after.submits == before.submits);
  CHECK(call.outputs().at("y").read<std::uint32_t>() == Words{1, 0, 2, 0});
}

TEST_CASE("a recording outlives its call, and its buffers are not reused meanwhile") {
  const Application application;
  const Device gpu = Device::adopt(application.device());
  const auto output = application.buffer({0});
  application.run_pass([&](WGPUComputePassEncoder pass) {
    toy(gpu, "add")
        .prepare({.inputs = {{"x", upload_row(gpu, Floats{1})}},
                  .outputs = {{"y", gpu.wrap(output.get(), 0, DType::float32, {1})}}})
        .record(pass);
    upload_row(gpu, Floats{500});
  });
  CHECK(application.read(output.get()) == Floats{2});
}

TEST_CASE("a buffer that was shown to the application is not reused") {
  const Application application;
  const Device gpu = Device::adopt(application.device());
  Owned<WGPUBuffer> kept;
  {
    const Tensor tensor = upload_row(gpu, Floats{1});
    wgpuBufferAddRef(tensor.buffer());
    kept.reset(tensor.buffer());
  }
  upload_row(gpu, Floats{500});
  CHECK(application.read(kept.get()).front() == 1);
}

TEST_CASE("pending calls still run when the last handle goes, and the device stays usable") {
  const Application application;
  const auto output = application.buffer({0, 0});
  {
    const Device gpu = Device::adopt(application.device());
    toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{1, 2})}},
                     .outputs = {{"y", gpu.wrap(output.get(), 0, DType::float32, {2})}}});
  }
  CHECK(application.read(output.get()) == Floats{2, 3});
}

}  // namespace wgk::test
