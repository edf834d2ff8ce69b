#include <future>
#include <latch>

#include "application.hpp"

// An application's callbacks run inside wgk's submits and waits.
namespace wgk::test {
namespace {

Device adopt(const Application& application) {
  return Device::adopt(application.device(), nullptr, application.instance());
}

}  // namespace

TEST_CASE("a callback that interrupts wgk cannot use it") {
  const Application application;
  const Device gpu = adopt(application);
  const Tensor first = upload_row(gpu, Floats{1});
  const Tensor second = upload_row(gpu, Floats{7});
  bool has_run = false;
  application.when_done([&] {
    has_run = true;
    check_throws(ErrorCode::invalid_argument, {"callback"}, [&] { (void)second.read<float>(); });
  });
  CHECK(first.read<float>() == Floats{1});
  CHECK(has_run);
  CHECK(second.read<float>() == Floats{7});
}

TEST_CASE("a callback may destroy the buffer of a pending call") {
  const Application application;
  const Device gpu = adopt(application);
  const auto buffer = application.buffer({1});
  const Tensor x = gpu.wrap(buffer.get(), 0, DType::float32, {1});
  const Kernel add = toy(gpu, "add");
  add({.inputs = {{"x", x}}});
  gpu.wait();
  add({.inputs = {{"x", x}}});
  application.when_done([&] { wgpuBufferDestroy(buffer.get()); });
  check_throws(ErrorCode::invalid_argument, {"destroyed"}, [&] { gpu.wait(); });
  check_still_works(gpu);
}

TEST_CASE("two devices' callbacks may drop each other's tensors at once") {
  const Application one;
  const Application other(one.shared_adapter());
  const Device first = adopt(one);
  const Device second = adopt(other);
  Tensor of_first = first.allocate(DType::float32, {1});
  Tensor of_second = second.allocate(DType::float32, {1});
  first.wait();
  second.wait();

  // Each callback runs under the lock of one device, while the other's is held too.
  std::latch first_is_locked(1);
  std::latch second_is_locked(1);
  std::latch both_dropped(2);
  one.when_done([&] {
    first_is_locked.count_down();
    second_is_locked.wait();
    of_second = {};
    both_dropped.arrive_and_wait();
  });
  const auto waiting = std::async(std::launch::async, [&] { first.wait(); });
  first_is_locked.wait();
  other.when_done([&] {
    second_is_locked.count_down();
    of_first = {};
    both_dropped.arrive_and_wait();
  });
  second.wait();
  waiting.wait();
  CHECK(first.statistics().live_bytes == 0);
  CHECK(second.statistics().live_bytes == 0);
}

}  // namespace wgk::test
