#include <cmath>
#include <limits>

#include "toys.hpp"

namespace wgk::test {
namespace {

void check_near(const Tensor& tensor, const Shape& shape, const Floats& expected) {
  CHECK(tensor.shape() == shape);
  const Floats actual = tensor.read<float>();
  REQUIRE(actual.size() == expected.size());
  for (std::size_t index = 0; index < actual.size(); ++index) {
    CHECK(actual[index] == doctest::Approx(expected[index]).epsilon(1e-5));
  }
}

void check_indices(const Tensor& tensor, const Shape& shape, const Longs& expected) {
  CHECK(tensor.shape() == shape);
  CHECK(tensor.read<std::int64_t>() == expected);
}

}  // namespace

TEST_CASE("softmax and log_softmax") {
  const Device gpu = new_device();
  const Tensor x = gpu.upload(Floats{1, 2, 3, 1, 2, 3}, {2, 3});
  check_near(softmax(x), {2, 3}, {0.0900306, 0.2447285, 0.665241, 0.0900306, 0.2447285, 0.665241});
  check_near(softmax(x, {.axis = 0}), {2, 3}, Floats(6, 0.5));
  check_near(log_softmax(upload_row(gpu, Floats{0, -200})), {2}, {0, -200});
  check_near(log_softmax(x, {.axis = 0}), {2, 3}, Floats(6, -0.6931472));
}

TEST_CASE("layer_normalization and rms_normalization") {
  const Device gpu = new_device();
  const Tensor x = gpu.upload(Floats{1, 7, 5, 11}, {2, 2});
  const Tensor scale = upload_row(gpu, Floats{10, 20});
  const Tensor bias = upload_row(gpu, Floats{1, 2});
  check_near(layer_normalization(x, scale), {2, 2}, {-10, 20, -10, 20});
  check_near(layer_normalization(x, scale, bias, {.epsilon = 16}), {2, 2}, {-5, 14, -5, 14});

  const auto [y, mean, inv_std_dev] =
      layer_normalization_with_statistics(x, scale, {}, {.axis = 0, .epsilon = 3});
  check_near(y, {2, 2}, {-12.5, 5, -2.5, 25});
  check_near(mean, {1, 1}, {6});
  check_near(inv_std_dev, {1, 1}, {0.25});

  check_near(rms_normalization(x, scale, {.axis = 0, .epsilon = 51}), {2, 2}, {1, 14, 5, 22});
}

TEST_CASE("the ten reductions") {
  const Device gpu = new_device();
  const Tensor x = gpu.upload(Floats{-3, 4, 12, -5}, {2, 2});
  const ReduceOptions rows{.axes = {-1}, .keepdims = false};
  check_near(reduce_sum(x, rows), {2}, {1, 7});
  check_near(reduce_sum_square(x, rows), {2}, {25, 169});
  check_near(reduce_mean(x, rows), {2}, {0.5, 3.5});
  check_near(reduce_max(x, rows), {2}, {4, 12});
  check_near(reduce_min(x, rows), {2}, {-3, -5});
  check_near(reduce_prod(x, rows), {2}, {-12, -60});
  check_near(reduce_l1(x, rows), {2}, {7, 17});
  check_near(reduce_l2(x, rows), {2}, {5, 13});
  check_near(reduce_log_sum(x, rows), {2}, {0, 1.9459101});
  check_near(reduce_log_sum_exp(x, rows), {2}, {4.0009115, 12});

  check_near(reduce_sum_square(x), {1, 1}, {194});
  check_near(reduce_sum_square(x, {.axes = {0}}), {1, 2}, {153, 41});
  check_near(reduce_sum_square(x, {.noop_with_empty_axes = true}), {2, 2}, {9, 16, 144, 25});
}

TEST_CASE("arg_min and arg_max") {
  const Device gpu = new_device();
  const Tensor x = gpu.upload(Floats{2, 9, 2, 5, 1, 5}, {2, 3});
  check_indices(arg_min(x), {1, 3}, {0, 1, 0});
  check_indices(arg_min(x, {.axis = 1, .keepdims = false}), {2}, {0, 1});
  check_indices(arg_max(x, {.axis = 1, .select_last_index = true}), {2, 1}, {1, 2});
  // Indices are stored in 32 bits, and serve as an int64 input all the same.
  check_indices(arg_max(arg_min(x), {.axis = 1}), {1, 1}, {1});
}

TEST_CASE("built-in operators take float16 without shader-f16") {
  const Device gpu = new_device({.without = {"shader-f16"}});
  const Tensor zeros = gpu.allocate(DType::float16, {1, 3});
  for (const Float16 third : softmax(zeros).read<Float16>()) {
    CHECK(third.bits == 0x3555);
  }
  const Tensor sides = upload_row(gpu, std::vector<Float16>{{0x5CB0}, {0x5E40}});  // 300, 400
  CHECK(reduce_l2(sides).read<Float16>()[0].bits == 0x5FD0);                       // 500
}

TEST_CASE("a typed function's errors name the operator and the value") {
  const Device gpu = new_device();
  const Tensor x = gpu.allocate(DType::float32, {2, 3});
  check_throws(invalid, {"Softmax", "axis", "5"}, [&] { softmax(x, {.axis = 5}); });
  check_throws(invalid, {"Softmax", "axis"},
               [&] { softmax(x, {.axis = std::numeric_limits<std::int64_t>::min()}); });
  check_throws(invalid, {"ReduceSum", "1"}, [&] { reduce_sum(x, {.axes = {1, -1}}); });
  check_throws(invalid, {"ArgMin", "no data"}, [] { arg_min({}); });
  check_throws(invalid, {"RMSNormalization", "\"scale\""}, [&] { rms_normalization(x, {}); });
  check_throws(invalid, {"LayerNormalization", "scale", "[2]"},
               [&] { layer_normalization(x, gpu.allocate(DType::float32, {2})); });
  check_throws(invalid, {"\"Softmax\""}, [&] { (void)gpu.load("Softmx"); });
  CHECK(gpu.statistics().submits == 0);
  check_near(reduce_sum(x), {1, 1}, {0});
}

TEST_CASE("a built-in's names and its typed function share one plan") {
  const Device gpu = new_device();
  const Tensor x = upload_row(gpu, Floats{3, 3});
  const Call call{.inputs = {{"x", x}}, .attributes = {{"axis", -1}}};
  check_near(softmax(x), {2}, {0.5, 0.5});
  check_near(gpu.load("Softmax")(call).at("y"), {2}, {0.5, 0.5});
  check_near(gpu.load("ai.onnx.Softmax")(call).at("y"), {2}, {0.5, 0.5});
  CHECK(gpu.statistics().plans_made == 1);
}

}  // namespace wgk::test
