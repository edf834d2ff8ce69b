#include "toys.hpp"

namespace wgk::test {

TEST_CASE("a general call takes attributes, arguments, tunables and optional outputs") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensor x = upload_row(gpu, Floats{1, 2, 3});
  CHECK(add({.inputs = {{"x", x}}}).size() == 1);

  const Tensors outputs = add({.inputs = {{"x", x}},
                               .attributes = {{"scale", 10}},
                               .arguments = {{"addend", 0.5}},
                               .wanted = {"negated"},
                               .tunables = {{"THREADS", 2}}});
  CHECK(outputs.at("y").read<float>() == Floats{10.5, 20.5, 30.5});
  CHECK(outputs.at("negated").read<float>() == Floats{-1, -2, -3});

  const Tensor y = gpu.allocate(DType::float32, {3});
  add({.inputs = {{"x", x}}, .outputs = {{"y", y}}});
  CHECK(y.read<float>() == Floats{2, 3, 4});
}

TEST_CASE("a bad call is refused before anything is submitted") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensors inputs{{"x", upload_row(gpu, Floats{1, 2})}};
  check_throws(invalid, {"Add", "\"x\""}, [&] { add({}); });
  check_throws(invalid, {"Add", "\"x\"", "no data"}, [&] { add({.inputs = {{"x", Tensor()}}}); });
  check_throws(invalid, {"Add", "int64"},
               [&] { add({.inputs = {{"x", upload_row(gpu, Longs{1})}}}); });
  check_throws(invalid, {"\"scale\""},
               [&] { add({.inputs = inputs, .attributes = {{"scael", 2}}}); });
  check_throws(invalid, {"\"negated\""}, [&] { add({.inputs = inputs, .wanted = {"negate"}}); });
  check_throws(invalid, {"\"plain\""}, [&] { add({.inputs = inputs, .variant = "plane"}); });
  check_throws(invalid, {"[3]", "[2]"}, [&] {
    add({.inputs = inputs, .outputs = {{"y", gpu.allocate(DType::float32, {3})}}});
  });
  CHECK(gpu.statistics().submits == 0);
  check_still_works(gpu);
}

TEST_CASE("a chain of calls and its read go in one submit") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  Tensor x = upload_row(gpu, Floats{0, 1000});
  for (int call = 0; call < 100; ++call) {
    x = add({.inputs = {{"x", x}}}).at("y");
  }
  CHECK(x.read<float>() == Floats{100, 1100});
  const Statistics counts = gpu.statistics();
  CHECK(counts.submits == 1);
  CHECK(counts.dispatches == 100);
  CHECK(counts.plans_made == 1);
}

TEST_CASE("writes and uploads do not overtake pending calls") {
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensor x = upload_row(gpu, Floats{1});
  const Tensor before = add({.inputs = {{"x", x}}}).at("y");
  x.write(Floats{10});
  const Tensor after = add({.inputs = {{"x", x}}}).at("y");
  // Each temporary input is back in the pool while its call is still pending.
  const Tensor first = add({.inputs = {{"x", upload_row(gpu, Floats{100})}}}).at("y");
  const Tensor second = add({.inputs = {{"x", upload_row(gpu, Floats{200})}}}).at("y");
  CHECK(before.read<float>() == Floats{2});
  CHECK(after.read<float>() == Floats{11});
  CHECK(first.read<float>() == Floats{101});
  CHECK(second.read<float>() == Floats{201});
}

TEST_CASE("a prepared call runs again on new data") {
  const Device gpu = new_device();
  const Tensor x = upload_row(gpu, Floats{1, 2});
  const PreparedCall call = toy(gpu, "add").prepare({.inputs = {{"x", x}}});
  const Tensor y = call.outputs().at("y");
  CHECK(call.variant() == "plain");
  CHECK(y.read<float>() == Floats{0, 0});
  call.enqueue();
  CHECK(y.read<float>() == Floats{2, 3});
  x.write(Floats{5, 6});
  call.enqueue();
  CHECK(y.read<float>() == Floats{6, 7});
}

TEST_CASE("a call over one binding is split, and can be prepared") {
  const Device gpu = new_device({.limits = {{"maxStorageBufferBindingSize", 8192}}});
  Floats row(5001, 1);
  const Tensor x = upload_row(gpu, row);
  const PreparedCall call = gpu.load("ArgMax").prepare({.inputs = {{"x", x}}});
  CHECK(call.variant() == "split");
  for (const std::int64_t place : {4999, 1234}) {
    row[place] = 2;
    x.write(row);
    call.enqueue();
    CHECK(call.outputs().at("y").read<std::int64_t>() == std::vector{place});
  }
  CHECK(reduce_sum(x).read<float>() == Floats{5003});
  const std::uint64_t plans = gpu.statistics().plans_made;
  CHECK(reduce_sum(x).read<float>() == Floats{5003});
  CHECK(gpu.statistics().plans_made == plans);
}

TEST_CASE("zeroInit scratch is cleared at every run") {
  const Device gpu = new_device();
  const Kernel histogram = toy(gpu, "histogram");
  // More bins than one workgroup of the clearing shader has threads.
  const Call call{.inputs = {{"x", upload_row(gpu, Words{0, 999, 999})}},
                  .attributes = {{"bins", 1000}}};
  Words expected(1000);
  expected[0] = 1;
  expected[999] = 2;
  histogram(call);
  CHECK(histogram(call).at("y").read<std::uint32_t>() == expected);

  const PreparedCall prepared = histogram.prepare(call);
  CHECK(prepared.dispatch_count() == 3);
  CHECK(prepared.scratch_bytes() == 4000);
  prepared.enqueue();
  prepared.enqueue();
  CHECK(prepared.outputs().at("y").read<std::uint32_t>() == expected);
}

TEST_CASE("submitAfter submits within a general call, and cannot be prepared") {
  const Device gpu = new_device();
  const Kernel histogram = toy(gpu, "histogram");
  const Call call{.inputs = {{"x", upload_row(gpu, Words{3, 1, 3})}}, .variant = "two_submits"};
  const Tensor y = histogram(call).at("y");
  CHECK(gpu.statistics().submits == 1);
  CHECK(gpu.statistics().dispatches == 2);
  CHECK(y.read<std::uint32_t>() == Words{0, 1, 0, 2});
  check_throws(ErrorCode::unsupported, {"Histogram", "two_submits", "submitAfter"},
               [&] { (void)histogram.prepare(call); });
}

TEST_CASE("a repeat group runs in order, in place, on one pipeline") {
  const Device gpu = new_device();
  const Kernel digits = toy(gpu, "digits");
  const Tensor x = upload_row(gpu, Words{0, 9});
  const Tensor result = digits({.inputs = {{"x", x}}, .arguments = {{"count", 4}}}).at("x");
  digits({.inputs = {{"x", x}}, .arguments = {{"count", 0}}});
  CHECK(result.read<std::uint32_t>() == Words{1234, 91234});
  CHECK(x.read<std::uint32_t>() == Words{1234, 91234});
  CHECK(gpu.statistics().pipelines_compiled == 1);
  check_throws(invalid, {"in place"}, [&] {
    digits({.inputs = {{"x", x}},
            .arguments = {{"count", 1}},
            .outputs = {{"x", gpu.allocate(DType::uint32, {2})}}});
  });
}

TEST_CASE("a view alias skips its pass only for the same bytes") {
  const Device gpu = new_device();
  const Kernel flatten = toy(gpu, "flatten");
  const Tensor x = gpu.upload(Floats{1, 2, 3, 4}, {2, 2});
  const Call aliased{.inputs = {{"x", x}}, .outputs = {{"y", x.reshape({4})}}};
  CHECK(flatten(aliased).at("y").read<float>() == Floats{1, 2, 3, 4});
  CHECK(flatten.prepare(aliased).dispatch_count() == 0);
  CHECK(gpu.statistics().dispatches == 0);

  const Tensor copy = gpu.allocate(DType::float32, {4});
  flatten({.inputs = {{"x", x}}, .outputs = {{"y", copy}}});
  CHECK(copy.read<float>() == Floats{1, 2, 3, 4});
}

TEST_CASE("a general call converts int64 storage, and a prepared call refuses to") {
  const Device gpu = new_device();
  const Kernel minimum = toy(gpu, "minimum");
  const Tensor small = upload_row(gpu, Longs{-3, 2147483647, 5});
  const Tensor large = upload_row(gpu, Longs{0, 1LL << 40, -(1LL << 40)});
  const Longs expected{-3, 2147483647, -2147483648};
  Call call{.inputs = {{"checked", small}, {"saturating", large}}};
  const Tensor y = minimum(call).at("y");
  CHECK(y.storage() == Storage::as_int32);
  CHECK(y.read<std::int64_t>() == expected);

  call.outputs["y"] = gpu.allocate(DType::int64, {3});
  minimum(call);
  CHECK(call.outputs["y"].read<std::int64_t>() == expected);
  check_throws(invalid, {"Minimum", "\"checked\"", "int32"}, [&] { (void)minimum.prepare(call); });
  check_throws(invalid, {"Minimum", "\"checked\"", "1099511627776"},
               [&] { minimum({.inputs = {{"checked", large}, {"saturating", small}}}); });
}

}  // namespace wgk::test
