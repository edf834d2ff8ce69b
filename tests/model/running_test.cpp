#include <future>

#include "../gpu/application.hpp"
#include "api/internal.hpp"
#include "net.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

Floats only(const Tensors& outputs) { return outputs.begin()->second.read<float>(); }

ModelFile lookup() {
  Net net;
  return net.file({net("Neg", {net("Gather", {net.constant(host(Floats{10, 20, 30}, {3})),
                                              net.input("i", {-1}, DType::int64)})})});
}

}  // namespace

TEST_CASE("a bad input is refused by its cause") {
  const Device& gpu = shared_device();
  Net net;
  const Model model(gpu, net.file({net("Neg", {net.input("tokens", {-1, 2})})}));
  const auto refusal = [&](const Tensors& inputs) {
    return failure(ErrorCode::invalid_argument, [&] { (void)model.run(inputs); });
  };
  const Tensor good = gpu.allocate(DType::float32, {3, 2});
  CHECK(refusal({}) == Contains("missing input \"tokens\""));
  CHECK(refusal({{"token", good}}) == Contains("did you mean \"tokens\""));
  CHECK(refusal({{"tokens", good.reshape({2, 3})}}) ==
        Contains("[2, 3], but the model takes [n, 2]"));
  CHECK(refusal({{"tokens", gpu.allocate(DType::int32, {3, 2})}}) ==
        Contains("is int32, but the model takes float32"));
  CHECK(refusal({{"tokens", new_device().allocate(DType::float32, {3, 2})}}) ==
        Contains("another device"));
}

TEST_CASE("a declared length is refused before its positions fill the host's memory") {
  Net net;
  const std::string keys = net.input("k", {1, 1, 2, 4});
  const std::string queries = net.input("q", {1, 1, std::int64_t{1} << 40U, 4});
  const std::string y = net("Attention", {queries, keys, keys}, {{"is_causal", 1}});
  CHECK(failure(ErrorCode::limit_exceeded, [&] { (void)net.file({y}); }) ==
        Contains("positions are over the limit"));
}

TEST_CASE("an index out of range fails that run, and all that follows from it") {
  const Device& gpu = shared_device();
  const Model model(gpu, lookup());
  const Tensors before = model.run({{"i", upload_row(gpu, Longs{0, -1})}});
  const Tensors bad = model.run({{"i", upload_row(gpu, Longs{0, (1LL << 32) + 1})}});
  const Tensor derived = softmax(bad.begin()->second);
  gpu.submit();
  const Tensors after = model.run({{"i", upload_row(gpu, Longs{1, 1})}});
  CHECK(only(after) == Floats{-20, -20});
  CHECK(only(before) == Floats{-10, -30});
  check_throws(ErrorCode::invalid_argument, {"Gather", "index is out of range"},
               [&] { (void)derived.read<float>(); });
  check_throws(ErrorCode::invalid_argument, {"index is out of range"}, [&] { only(bad); });

  const Tensors alone = gpu.load("Gather")(
      {{{"data", upload_row(gpu, Floats{1})}, {"indices", upload_row(gpu, Longs{-2})}}});
  check_throws(ErrorCode::invalid_argument, {"index is out of range"}, [&] { only(alone); });
  check_still_works(gpu);
}

TEST_CASE("a long model's first dispatches are submitted early, and still tell of a bad index") {
  const Device& gpu = shared_device();
  Net net;
  std::string y =
      net("Gather", {net.constant(host(Floats{10, 20}, {2})), net.input("i", {1}, DType::int64)});
  for (int step = 0; step < 30; ++step) {
    y = net("Add", {y, net.real(1)});
  }
  const Model model(gpu, net.file({y}, {.fuse = false}));
  const Tensors bad = model.run({{"i", upload_row(gpu, Longs{2})}});
  const std::uint64_t submits = gpu.statistics().submits;
  const Tensors good = model.run({{"i", upload_row(gpu, Longs{1})}});
  CHECK(gpu.statistics().submits == submits + 1);
  CHECK(only(good) == Floats{50});
  check_throws(ErrorCode::invalid_argument, {"index is out of range"}, [&] { only(bad); });
}

TEST_CASE("a prepared model records into the caller's pass, and still tells of a bad index") {
  const Application application;
  const Device gpu =
      Device::adopt(application.device(), application.adapter(), application.instance());
  const Tensor indices = upload_row(gpu, Longs{2, 0});
  const PreparedCall call = Model(gpu, lookup()).prepare({{"i", indices}});
  const auto run = [&] {
    gpu.submit();
    application.run_pass([&](WGPUComputePassEncoder pass) { call.record(pass); });
    return only(call.outputs());
  };
  CHECK(run() == Floats{-30, -10});
  indices.write(Longs{3, 0});
  check_throws(ErrorCode::invalid_argument, {"index is out of range"}, run);
  indices.write(Longs{1, 1});
  CHECK(run() == Floats{-20, -20});
}

TEST_CASE("a prepared model draws other numbers each time it is recorded") {
  const Application application;
  const Device gpu =
      Device::adopt(application.device(), application.adapter(), application.instance());
  Net net;
  const Model model(gpu, net.file({net("RandomUniformLike", {net.input("x", {8})})}));
  const PreparedCall call = model.prepare({{"x", gpu.allocate(DType::float32, {8})}});
  const auto run = [&] {
    gpu.submit();
    application.run_pass([&](WGPUComputePassEncoder pass) { call.record(pass); });
    return only(call.outputs());
  };
  const Floats first = run();
  CHECK(run() != first);
}

TEST_CASE("a shape that depends on data is read back, and such a model cannot be prepared") {
  const Device& gpu = shared_device();
  Net net;
  const std::string x = net.input("x", {-1});
  const std::string doubled = net("Add", {x, x});
  const Model model(gpu,
                    net.file({net("Slice", {doubled, net.integers({0}), net("ArgMax", {x})})}));
  CHECK(only(model.run({{"x", upload_row(gpu, Floats{1, 2, 9, 3})}})) == Floats{2, 4});
  CHECK(only(model.run({{"x", upload_row(gpu, Floats{1, 2, 3, 9})}})) == Floats{2, 4, 6});
  check_throws(ErrorCode::unsupported, {"on the host"},
               [&] { (void)model.prepare({{"x", upload_row(gpu, Floats{1})}}); });
}

TEST_CASE("indices that are stored in 32 bits serve as an input") {
  const Device& gpu = shared_device();
  const Tensor indices = top_k(upload_row(gpu, Floats{5, 1, 7}), 2).indices;
  CHECK(only(Model(gpu, lookup()).run({{"i", indices}})) == Floats{-30, -10});
}

TEST_CASE("work on weights is done once, and changing shapes keep memory flat") {
  const Device gpu = new_device({.cache_bytes = 8 << 20});
  Net net;
  const std::string weights = net("Exp", {net("Transpose", {net.weight({64, 64})})});
  const Model model(
      gpu, net.file({net("Softmax", {net("MatMul", {net.input("x", {-1, 64}), weights})})}));
  const auto run = [&](std::int64_t rows) {
    const std::uint64_t before = gpu.statistics().dispatches;
    CHECK(only(model.run({{"x", gpu.allocate(DType::float32, {rows, 64})}})).back() ==
          doctest::Approx(1.0 / 64));
    return gpu.statistics().dispatches - before;
  };
  CHECK(run(140) == 3);
  const std::uint64_t live = gpu.statistics().live_bytes;
  CHECK(live < 64 * 64 * 4 + 140 * 64 * 4 * 9 / 8 + 1024);
  for (std::int64_t rows = 139; rows > 70; --rows) {
    CHECK(run(rows) == 2);
  }
  CHECK(gpu.statistics().live_bytes == live);
  const std::uint64_t plans = gpu.statistics().plans_made;
  run(71);
  CHECK(gpu.statistics().plans_made == plans);
}

TEST_CASE("a stranger's package runs in place of the built-in one") {
  const TempFolder package;
  package.write("manifest.json", R"json({
    "name": "Relu", "inputs": {"x": {}}, "outputs": {"y": {}},
    "variants": [{"id": "mine", "passes": [
      {"shader": "a.wgsl.jinja", "bindings": ["x", "y"], "dispatch": {"x": "numel(shapes.x)"}}]}]})json");
  package.write("a.wgsl.jinja", R"({{ env.wgsl.resourceDeclarations }} @compute @workgroup_size(1)
    fn main(@builtin(workgroup_id) id: vec3u) { y[id.x] = x[id.x] + 100; })");
  const Device& gpu = shared_device();
  Net net;
  const std::string y = net("Neg", {net("Relu", {net("Neg", {net.input("x", {2})})})});
  const Model model(gpu, net.file({y}, {.packages = {package.path().string()}}));
  CHECK(only(model.run({{"x", upload_row(gpu, Floats{1, 2})}})) == Floats{-99, -98});
}

TEST_CASE("an empty batch is reshaped as a full one is") {
  const Device gpu = new_device();
  Net net;
  const std::string y =
      net("Reshape", {net.input("x", {-1, 4, 8}), net.integers({0, 4, -1, 2})}, {{"allowzero", 1}});
  const Tensors outputs =
      Model(gpu, net.file({y})).run({{"x", gpu.allocate(DType::float32, {0, 4, 8})}});
  CHECK(outputs.at(y).shape() == Shape{0, 4, 4, 2});
}

TEST_CASE("a table of constants may be computed in float64") {
  Net net;
  const auto wide = [&](float number) { return net("Cast", {net.real(number)}, {{"to", 11}}); };
  const std::string angles = net("Range", {wide(0), wide(1), wide(0.5)});
  const ModelFile file = net.file({net("Cast", {net("Sin", {angles})}, {{"to", 1}})});
  CHECK(only(Model(new_device(), file).run({})) == Floats{0, static_cast<float>(std::sin(0.5))});
}

TEST_CASE("OneHot counts a negative index from the end only since opset 11") {
  const Device gpu = new_device();
  for (const int opset : {9, 11}) {
    Net net;
    net.opset = opset;
    const std::string y = net("OneHot", {net.input("i", {2}, DType::int64), net.integers({2}),
                                         net.constant(host(Floats{0, 1}, {2}))});
    CHECK(only(Model(gpu, net.file({y})).run({{"i", gpu.upload(Longs{0, -1}, {2})}})) ==
          Floats{1, 0, 0, opset == 9 ? 0.0F : 1.0F});
  }
}

TEST_CASE("one row of rotary angles serves a whole batch") {
  const Device gpu = new_device();
  Net net;
  net.opset = 23;
  const std::string cos = net.constant(host(Floats{1, 0}, {1, 2, 1}));
  const std::string sin = net.constant(host(Floats{0, 1}, {1, 2, 1}));
  const Model model(gpu,
                    net.file({net("RotaryEmbedding", {net.input("x", {-1, 1, 2, 2}), cos, sin})}));
  CHECK(only(model.run({{"x", gpu.upload(Floats{1, 2, 3, 4, 5, 6, 7, 8}, {2, 1, 2, 2})}})) ==
        Floats{1, 2, -4, 3, 5, 6, -8, 7});
}

TEST_CASE("a new profile is asked about shapes that the model has run already") {
  const Device gpu = new_device();
  Net net;
  const Model model(gpu, net.file({net("Softmax", {net.input("x", {2})})}));
  const Tensors inputs{{"x", gpu.upload(Floats{1, 1}, {2})}};
  CHECK(only(model.run(inputs)) == Floats{0.5, 0.5});
  int questions = 0;
  api::set_chooser(gpu, [&](const package::Package&, const plan::Request&) {
    ++questions;
    return std::nullopt;
  });
  CHECK(only(model.run(inputs)) == Floats{0.5, 0.5});
  CHECK(only(model.run(inputs)) == Floats{0.5, 0.5});
  CHECK(questions == 1);
}

TEST_CASE("threads share a model from its first run on") {
  const Device gpu = new_device();
  Net net;
  const std::string scale = net("Abs", {net.constant(host(Floats(1000, -2), {1000}))});
  const Model model(gpu,
                    net.file({net("ReduceSum", {net("Mul", {net.input("x", {-1, 1}), scale})})}));
  std::vector<std::future<Floats>> sums;
  sums.reserve(8);
  for (std::int64_t rows = 1; rows <= 8; ++rows) {
    sums.push_back(std::async(std::launch::async, [&, rows] {
      return only(model.run({{"x", gpu.upload(Floats(rows, 1), {rows, 1})}}));
    }));
  }
  for (std::size_t index = 0; index < sums.size(); ++index) {
    CHECK(sums[index].get() == Floats{2000.0F * static_cast<float>(index + 1)});
  }
}

}  // namespace wgk::test
