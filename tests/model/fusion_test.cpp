// Each rewrite, against the same graph without it.

#include "net.hpp"

namespace wgk::test {
namespace {

using Inputs = std::map<std::string, HostTensor>;

/// Checks that fusing changes no output beyond `tolerance`, and gives the fused model's dispatches.
std::size_t dispatches(const Net& net, const Net::Names& outputs, const Inputs& inputs,
                       double tolerance = 2e-5) {
  const Device& gpu = shared_device();
  Tensors tensors;
  for (const auto& [name, tensor] : inputs) {
    tensors[name] = gpu.upload(tensor);
  }
  const Model fused(gpu, net.file(outputs));
  const Tensors got = fused.run(tensors);
  for (const auto& [name, tensor] : Model(gpu, net.file(outputs, {.fuse = false})).run(tensors)) {
    const HostTensor wanted = tensor.to_host();
    const HostTensor actual = got.at(name).to_host();
    REQUIRE(actual.shape == wanted.shape);
    REQUIRE(actual.dtype == wanted.dtype);
    std::size_t wrong = 0;
    for (std::size_t index = 0; std::cmp_less(index, element_count(wanted.shape)); ++index) {
      const double a = element_as_double(actual, index);
      const double b = element_as_double(wanted, index);
      wrong += a == b || std::abs(a - b) <= tolerance * (1 + std::abs(b)) ||
                       (std::isnan(a) && std::isnan(b))
                   ? 0
                   : 1;
    }
    CHECK_MESSAGE(wrong == 0, name);
  }
  return fused.prepare(tensors).dispatch_count();
}

std::string mean(Net& net, const std::string& x, std::int64_t axis = -1) {
  return net("ReduceMean", {x, net.integers({axis})});
}

std::string heads(Net& net, const std::string& x, const Longs& order = {0, 2, 1, 3}) {
  const std::string projected =
      net("Add", {net("MatMul", {x, net.weight({24, 24})}), net.weight({24})});
  return net("Transpose", {net("Reshape", {projected, net.integers({0, 0, 3, 8})})},
             {{"perm", order}});
}

}  // namespace

TEST_CASE("a spelt-out LayerNormalization is one dispatch") {
  Net net;
  const std::string x = net.input("x", {3, 5, 5});
  const Inputs inputs{{"x", noise({3, 5, 5}, 1)}};
  const auto normalised = [&](const std::string& centre, std::int64_t axis) {
    const std::string centred = net("Sub", {x, centre});
    const std::string variance = mean(net, net("Pow", {centred, net.real(2)}), axis);
    return net("Div", {centred, net("Sqrt", {net("Add", {variance, net.real(0.25)})})});
  };
  const std::string bare = normalised(mean(net, x), -1);
  const std::string y = net("Add", {net.weight({5}), net("Mul", {bare, net.weight({5})})});
  CHECK(dispatches(net, {y}, inputs) == 1);
  CHECK(dispatches(net, {y, bare}, inputs) == 2);
  CHECK(dispatches(net, {net("Mul", {y, net.weight({5})})}, inputs) == 2);
  CHECK(dispatches(net, {net("Mul", {bare, net.weight({5, 1})})}, inputs) == 1);

  CHECK(dispatches(net, {normalised(mean(net, x, 1), 1)}, inputs) == 1);

  // Near misses: statistics of two axes, and a mean that is laid along the rows.
  CHECK(dispatches(net, {normalised(mean(net, x, 1), -1)}, inputs) > 1);
  CHECK(dispatches(net,
                   {normalised(net("Transpose", {mean(net, x)}, {{"perm", Longs{0, 2, 1}}}), -1)},
                   inputs) > 1);
}

TEST_CASE("each spelling of RMSNormalization is one dispatch") {
  Net net;
  const std::string x = net.input("x", {4, 9});
  const std::string sum = net("Add", {net.real(0.5), mean(net, net("Mul", {x, x}))});
  const std::string root = net("Sqrt", {sum});
  for (const std::string& bare : {net("Div", {x, root}), net("Mul", {net("Reciprocal", {root}), x}),
                                  net("Mul", {x, net("Div", {net.real(1), root})}),
                                  net("Mul", {x, net("Pow", {sum, net.real(-0.5)})})}) {
    CHECK(dispatches(net, {net("Mul", {net.weight({9}), bare})}, {{"x", noise({4, 9}, 2)}}) == 1);
  }
  CHECK(dispatches(net, {net("Mul", {x, root})}, {{"x", noise({4, 9}, 2)}}) > 1);
}

TEST_CASE("maps join each other and the product before them, and round as they would apart") {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    Net net;
    const std::string x = net.input("x", {2, 7, 12}, dtype);
    const Inputs inputs{{"x", noise({2, 7, 12}, 3, dtype)}};
    const std::string product = net("MatMul", {x, net.weight({12, 12}, dtype)});
    const std::string sum = net("Add", {product, net.weight({12}, dtype)});
    const std::string gelu =
        net("Mul", {sum, net("Add", {net("Erf", {net("Div", {sum, net.real(1.414F, dtype)})}),
                                     net.real(1, dtype)})});
    const std::string y = net("Add", {gelu, x});
    CHECK(dispatches(net, {y}, inputs) == 1);
    CHECK(dispatches(net, {y, sum}, inputs) == 2);
    CHECK(dispatches(net, {y, product}, inputs) == 2);
    CHECK(dispatches(net, {net("Relu", {net("Transpose", {net("Neg", {x})})})}, inputs) == 1);
    CHECK(dispatches(net, {net("Relu", {net("Transpose", {product})})}, inputs) == 2);
  }
}

TEST_CASE("a chain of more operands and steps than one kernel takes is cut") {
  Net net;
  std::string y = net.input("x", {600});
  for (int step = 0; step < 40; ++step) {
    y = net("Mul",
            {net("Add", {y, net.weight({600})}), net.real(0.5F + static_cast<float>(step) / 100)});
  }
  CHECK(dispatches(net, {y}, {{"x", noise({600}, 4)}}) <= 8);
}

TEST_CASE("attention is one dispatch, after one for its three projections") {
  Net net;
  const std::string x = net.input("x", {2, 5, 24});
  const std::string mask = net.input("mask", {2, 1, 1, 5});
  Inputs inputs{{"x", noise({2, 5, 24}, 5)}, {"mask", noise({2, 1, 1, 5}, 6)}};
  std::ranges::fill(elements<float>(inputs["mask"]).subspan(4), -INFINITY);

  std::string scores;
  SUBCASE("scaled after") {
    scores = net("Div", {net("MatMul", {heads(net, x), heads(net, x, {0, 2, 3, 1})}), net.real(8)});
  }
  SUBCASE("scaled before, with the keys turned through three dimensions") {
    const std::string flat = net("Reshape", {heads(net, x), net.integers({6, 5, 8})});
    const std::string keys = net("Reshape", {net("Transpose", {flat}, {{"perm", Longs{0, 2, 1}}}),
                                             net.integers({2, 3, 8, 5})});
    scores = net("MatMul",
                 {net("Mul", {heads(net, x), net.real(0.25)}), net("Mul", {keys, net.real(0.5)})});
  }
  const std::string weights = net("Softmax", {net("Add", {scores, mask})});
  const auto attended = [&](const std::string& shares) {
    const std::string y =
        net("Transpose", {net("MatMul", {shares, heads(net, x)})}, {{"perm", Longs{0, 2, 1, 3}}});
    return net("Reshape", {y, net.integers({2, 5, 24})});
  };
  CHECK(dispatches(net, {attended(weights)}, inputs) == 2);
  CHECK(dispatches(net, {attended(net("Where", {net("IsNaN", {weights}), net.real(0), weights}))},
                   inputs) == 2);
  const std::string narrowed = net("Cast", {net("Cast", {weights}, {{"to", 10}})}, {{"to", 1}});
  CHECK(dispatches(net, {attended(narrowed)}, inputs) > 2);
  CHECK(dispatches(net, {attended(weights), weights}, inputs) > 2);
  CHECK(dispatches(net, {attended(net("Softmax", {scores}, {{"axis", 2}}))}, inputs) > 2);
}

TEST_CASE("Attention is one dispatch, zeroes a masked row, and keeps a NaN") {
  Net net;
  net.opset = 23;
  const float infinity = std::numeric_limits<float>::infinity();
  const std::string y = net(
      "Attention", {net.input("q", {1, 1, 3, 1}), net.constant(host(Floats{1, 2}, {1, 1, 2, 1})),
                    net.constant(host(Floats{3, 5}, {1, 1, 2, 1})),
                    net.constant(host(Floats{0, -infinity, 0}, {3, 1}))});
  const HostTensor q = host(Floats{0, 1, std::nanf("")}, {1, 1, 3, 1});
  CHECK(dispatches(net, {y}, {{"q", q}}) == 1);
  const Device& gpu = shared_device();
  const Floats got = Model(gpu, net.file({y})).run({{"q", gpu.upload(q)}}).at(y).read<float>();
  CHECK(got[0] == doctest::Approx(4));
  CHECK(got[1] == 0);
  CHECK(std::isnan(got[2]));
}

TEST_CASE("queries may be one scaled number, repeated") {
  Net net;
  const std::string q =
      net("Expand", {net("Mul", {net.input("x", {}), net.real(2)}), net.integers({3, 4})});
  const std::string weights = net("Softmax", {net("MatMul", {q, net.weight({4, 5})})});
  CHECK(dispatches(net, {net("MatMul", {weights, net.weight({5, 2})})}, {{"x", noise({}, 1)}}) ==
        1);
}

TEST_CASE("chains of views give what their copies give") {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 12; ++round) {
    Net net;
    std::string y = net.input("x", {4, 6, 4});
    for (int step = 0; step < 5; ++step) {
      Longs shape{4, 6, 4};
      std::ranges::shuffle(shape, random);
      Longs order{0, 1, 2};
      std::ranges::shuffle(order, random);
      y = net("Transpose", {net("Reshape", {y, net.integers(shape)})}, {{"perm", order}});
      y = random() % 2 == 0 ? net("Neg", {y})
                            : net("Slice", {y, net.integers({-1}), net.integers({INT64_MIN}),
                                            net.integers({order[0]}), net.integers({-1})});
    }
    CHECK(dispatches(net, {y}, {{"x", noise({4, 6, 4}, 8)}}, 0) <= 6);
  }
}

}  // namespace wgk::test
