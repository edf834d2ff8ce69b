#include "application.hpp"

// Most of these run on an `Application`, where an error that escaped wgk would end the process.
namespace wgk::test {
namespace {

struct Adopted {
  Application application;
  Device gpu = Device::adopt(application.device(), application.adapter());
  Kernel add = toy(gpu, "add");
  Tensor x = upload_row(gpu, Floats{1, 2});

  [[nodiscard]] Tensor wrap(const Owned<WGPUBuffer>& buffer, std::uint64_t offset = 0,
                            std::int64_t count = 2) const {
    return gpu.wrap(buffer.get(), offset, DType::float32, {count});
  }
  [[nodiscard]] Tensor plus_one(const Tensor& input) const {
    return add({.inputs = {{"x", input}}}).at("y");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Adopted, "a shader that does not compile is an error each time") {
  const Tensor earlier = plus_one(x);
  for (int attempt = 0; attempt < 2; ++attempt) {
    check_throws(ErrorCode::shader, {"Add", "misspelt.wgsl.jinja", "no_such_name"},
                 [&] { add({.inputs = {{"x", x}}, .variant = "misspelt"}); });
  }
  check_throws(ErrorCode::shader, {"Add", "5000"},
               [&] { add({.inputs = {{"x", x}}, .tunables = {{"THREADS", 5000}}}); });
  CHECK(earlier.read<float>() == Floats{2, 3});
  check_still_works(gpu);
}

TEST_CASE_FIXTURE(Adopted,
                  "a call that fails validation cannot be prepared, and leaves no stale output") {
  const Tensor y = upload_row(gpu, Floats{8, 9});
  const Call call{.inputs = {{"x", x}}, .outputs = {{"y", y}}, .variant = "long_binding"};
  check_throws(ErrorCode::validation, {"Add", "4000"}, [&] { (void)add.prepare(call); });
  CHECK(y.read<float>() == Floats{8, 9});
  add(call);
  check_throws(ErrorCode::validation, {"Add", "4000"}, [&] { (void)y.read<float>(); });
  check_still_works(gpu);
}

TEST_CASE_FIXTURE(Adopted, "an undersized, misaligned or unusable buffer cannot be wrapped") {
  const auto buffer = application.buffer(Floats(66));
  check_throws(invalid, {"12 bytes", "offset 256", "264"}, [&] { (void)wrap(buffer, 256, 3); });
  check_throws(invalid, {"264"}, [&] { (void)wrap(buffer, std::uint64_t{0} - 256, 64); });
  check_throws(invalid, {"offset 4", "256"}, [&] { (void)wrap(buffer, 4); });
  check_throws(invalid, {"null"}, [&] { (void)wrap(nullptr); });
  check_throws(invalid, {"Storage"},
               [&] { (void)wrap(application.empty_buffer(8, WGPUBufferUsage_CopyDst)); });
  check_throws(invalid, {"mapped"},
               [&] { (void)wrap(application.empty_buffer(8, WGPUBufferUsage_Storage, true)); });
  wgpuBufferDestroy(buffer.get());
  check_throws(invalid, {"destroyed"}, [&] { (void)wrap(buffer); });

  const Tensor hidden = wrap(application.empty_buffer(8, WGPUBufferUsage_Storage));
  check_throws(invalid, {"CopySrc"}, [&] { (void)hidden.read<float>(); });
  check_throws(invalid, {"CopyDst"}, [&] { hidden.write(Floats{1, 2}); });
  CHECK(plus_one(hidden).read<float>() == Floats{1, 1});
}

TEST_CASE_FIXTURE(Adopted, "overlapping tensors are refused") {
  const auto buffer = application.buffer(Floats(256, 5));
  const Tensor first = wrap(buffer, 0, 100);
  const Tensor overlapping = wrap(buffer, 256, 100);
  const Tensor apart = wrap(buffer, 512, 100);
  const Tensors elsewhere{{"x", gpu.allocate(DType::float32, {100})}};
  check_throws(invalid, {"\"x\"", "\"y\"", "overlap"},
               [&] { add({.inputs = {{"x", x}}, .outputs = {{"y", x}}}); });
  check_throws(invalid, {"\"x\"", "\"y\"", "overlap"},
               [&] { add({.inputs = {{"x", first}}, .outputs = {{"y", overlapping}}}); });
  check_throws(invalid, {"\"negated\"", "overlap"}, [&] {
    (void)add.prepare({.inputs = elsewhere, .outputs = {{"y", first}, {"negated", overlapping}}});
  });
  check_throws(invalid, {"one buffer"},
               [&] { add({.inputs = {{"x", first}}, .outputs = {{"y", apart}}}); });
  check_still_works(gpu);
  CHECK(application.read(buffer.get()) == Floats(256, 5));
}

TEST_CASE_FIXTURE(Adopted, "a tensor or a buffer from another device is refused") {
  const Device other = new_device();
  const Tensor foreign = upload_row(other, Floats{3, 4});
  check_throws(invalid, {"Add", "\"x\"", "another device"}, [&] { (void)plus_one(foreign); });
  check_throws(invalid, {"Add", "\"y\"", "another device"},
               [&] { (void)add.prepare({.inputs = {{"x", x}}, .outputs = {{"y", foreign}}}); });
  check_throws(invalid, {"another device"},
               [&] { (void)gpu.wrap(foreign.buffer(), 0, DType::float32, {2}); });
  check_still_works(gpu);
  check_still_works(other);
}

TEST_CASE_FIXTURE(Adopted, "a buffer destroyed under a pending call fails only what needs it") {
  const auto buffer = application.buffer({5, 6});
  const Tensor y = upload_row(gpu, Floats{-1, -1});
  const Tensor before = plus_one(x);
  add({.inputs = {{"x", wrap(buffer)}}, .outputs = {{"y", y}}});
  const Tensor dependent = plus_one(y);
  const Tensor after = plus_one(before);
  wgpuBufferDestroy(buffer.get());

  check_throws(invalid, {"Add", "destroyed"}, [&] { gpu.submit(); });
  CHECK(after.read<float>() == Floats{3, 4});
  check_throws(invalid, {"Add", "destroyed"}, [&] { (void)y.read<float>(); });
  check_throws(invalid, {"Add", "destroyed"}, [&] { (void)dependent.read<float>(); });
  check_throws(invalid, {"Add", "destroyed"}, [&] { (void)plus_one(y).read<float>(); });
  application.run_pass([&](WGPUComputePassEncoder pass) {
    check_throws(invalid, {"destroyed"}, [&] { add.prepare({.inputs = {{"x", y}}}).record(pass); });
  });

  y.write(Floats{7, 8});
  CHECK(plus_one(y).read<float>() == Floats{8, 9});
  check_still_works(gpu);
}

TEST_CASE_FIXTURE(Adopted, "a failure does not pass to the next owner of a pooled buffer") {
  const auto buffer = application.buffer({5, 6});
  (void)plus_one(wrap(buffer));
  wgpuBufferDestroy(buffer.get());
  const Tensor heir = plus_one(x);
  check_throws(invalid, {"destroyed"}, [&] { gpu.wait(); });
  CHECK(plus_one(heir).read<float>() == Floats{3, 4});
}

TEST_CASE_FIXTURE(Adopted, "a destroyed buffer cannot be read, written or passed") {
  const auto buffer = application.buffer({5, 6});
  const Tensor tensor = wrap(buffer);
  const PreparedCall call = add.prepare({.inputs = {{"x", tensor}}});
  gpu.wait();
  wgpuBufferDestroy(buffer.get());
  check_throws(invalid, {"destroyed"}, [&] { (void)tensor.read<float>(); });
  check_throws(invalid, {"destroyed"}, [&] { tensor.write(Floats{1, 2}); });
  check_throws(ErrorCode::validation, {"Add", "destroyed"}, [&] { (void)plus_one(tensor); });
  call.enqueue();
  check_throws(invalid, {"Add", "destroyed"}, [&] { (void)call.outputs().at("y").read<float>(); });
  check_still_works(gpu);
}

TEST_CASE_FIXTURE(Adopted, "a buffer destroyed under a write does no harm") {
  const auto buffer = application.empty_buffer(8, Application::readable_and_writable);
  wrap(buffer).write(Floats{1, 2});
  wgpuBufferDestroy(buffer.get());
  check_still_works(gpu);
}

TEST_CASE_FIXTURE(Adopted, "on a lost device every use is an error") {
  const PreparedCall prepared = add.prepare({.inputs = {{"x", x}}});
  CHECK(plus_one(x).read<float>() == Floats{2, 3});
  const Tensor pending = plus_one(x);
  wgpuDeviceDestroy(application.device());

  const auto check_lost = [](const std::function<void()>& action) {
    check_throws(ErrorCode::device_lost, {"lost"}, action);
  };
  check_lost([&] { (void)pending.read<float>(); });
  check_lost([&] { (void)x.read<float>(); });
  check_lost([&] { x.write(Floats{1, 2}); });
  check_lost([&] { upload_row(gpu, Floats(5000)); });
  check_lost([&] { (void)plus_one(x).read<float>(); });
  check_lost([&] { add({.inputs = {{"x", x}}, .attributes = {{"scale", 3}}}); });
  check_lost([&] { add({.inputs = {{"x", x}}, .tunables = {{"THREADS", 3}}}); });
  check_lost([&] { (void)gpu.wrap(x.buffer(), 0, DType::float32, {2}); });
  check_lost([&] { Device::adopt(application.device()); });
  prepared.enqueue();
  check_lost([&] { gpu.submit(); });
  check_lost([&] { gpu.wait(); });
  check_lost([&] { gpu.trim(); });
  check_still_works(new_device());
}

TEST_CASE("a device that its application destroys first is still released") {
  const auto threads_after_a_device = [](bool has_instance) {
    {
      const Application application;
      const Device gpu = Device::adopt(application.device(), nullptr,
                                       has_instance ? application.instance() : nullptr);
      check_still_works(gpu);
      wgpuDeviceDestroy(application.device());
    }
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  // Each device has threads of the driver's. One that has been joined may be listed a moment
  // longer.
  const auto before = threads_after_a_device(true);
  for (const bool has_instance : {true, false}) {
    for (int device = 0; device < 7; ++device) {
      threads_after_a_device(has_instance);
    }
    CHECK(threads_after_a_device(has_instance) < before + 8);
  }
}

TEST_CASE_FIXTURE(Adopted, "another device's instance is refused") {
  const Application other;
  check_throws(invalid, {"instance"},
               [&] { Device::adopt(application.device(), nullptr, other.instance()); });
  check_still_works(Device::adopt(application.device(), nullptr, application.instance()));
}

TEST_CASE_FIXTURE(Adopted, "null handles are refused") {
  check_throws(invalid, {"null"}, [] { Device::adopt(nullptr); });
  check_throws(invalid, {"Add", "null"},
               [&] { add.prepare({.inputs = {{"x", x}}}).record(nullptr); });
}

}  // namespace wgk::test
