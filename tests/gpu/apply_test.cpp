#include "toys.hpp"

namespace wgk::test {

using doctest::Contains;

TEST_CASE("apply takes inputs by position, and attributes and arguments by name") {
  const Device gpu = new_device();
  const Tensor x = gpu.upload(Floats{1, 5, 3, 4}, {2, 2});
  CHECK(apply("ReduceSum", {x}).read<float>() == Floats{13});
  CHECK(apply("ReduceSum", {x}, {{"axes", std::vector{0}}}).read<float>() == Floats{4, 9});
  CHECK(apply("TopK", {x}, {{"k", 1}, {"largest", false}}).read<float>() == Floats{1, 3});
  CHECK(apply(toy(gpu, "add"), {x}, {{"scale", 2}, {"addend", 0.5}}).read<float>() ==
        Floats{2.5, 10.5, 6.5, 8.5});
}

TEST_CASE("apply_all gives the required outputs and the wanted ones") {
  const Device gpu = new_device();
  const Tensor x = upload_row(gpu, Floats{1, 5});
  CHECK(apply_all("TopK", {x}, {{"k", 1}}).at("indices").read<std::int64_t>() == Longs{1});
  const Tensors outputs = apply_all("LayerNormalization", {x, x, Tensor()}, {}, {"mean"});
  CHECK(outputs.size() == 2);
  CHECK(outputs.at("mean").read<float>() == Floats{3});
}

TEST_CASE("apply names what is wrong with a call") {
  const Tensor x = upload_row(new_device(), Floats{1, 5});
  const auto refusal = [](const char* op, const std::vector<Tensor>& inputs, const Values& values) {
    return failure(ErrorCode::invalid_argument, [&] { wgk::apply(op, inputs, values); });
  };
  CHECK(refusal("Softmax", {x, x}, {}) == "Softmax: got 2 inputs, and takes at most 1");
  CHECK(refusal("Softmax", {x}, {{"axsi", 0}}) == Contains(R"(did you mean "axis")"));
  CHECK(refusal("Softmax", {Tensor()}, {}) == Contains("no input to give the device"));
  CHECK(refusal("LayerNormalization", {x}, {}) == Contains("scale"));
}

}  // namespace wgk::test
