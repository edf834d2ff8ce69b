// What loops cost. The Python tests compare their results with ONNX Runtime's.

#include "net.hpp"

namespace wgk::test {
namespace {

/// Adds up `count` elements of x, which it picks with Gather or Slice, and gives each sum so far.
ModelFile running_sums(std::int64_t count, const std::string& picker) {
  Net net;
  const std::string x = net.input("x", {-1});
  const std::string one = net.integers({1});
  const std::string first = net.constant(host(Floats{0}, {1}));
  const Net::Names inputs{net.integers({count}), "", first};
  std::string body =
      field(1, Net::node("Reshape", {"turn", one}, "start")) +
      field(1, Net::node("Add", {"start", one}, "end")) +
      field(1, Net::node(picker,
                         picker == "Slice" ? Net::Names{x, "start", "end"} : Net::Names{x, "start"},
                         "term")) +
      field(1, Net::node("Add", {"sum", "term"}, "next"));
  for (const char* name : {"turn", "goes_on", "sum"}) {
    body += field(11, field(1, name));
  }
  for (const char* name : {"goes_on", "next", "next"}) {
    body += field(12, field(1, name));
  }
  net.graph += field(1, Net::node("Loop", inputs, "total") + field(2, "sums") +
                            field(5, field(1, "body") + field(6, body) + number_field(20, 5)));
  return net.file({"sums"});
}

}  // namespace

TEST_CASE("a long loop reuses its body, and a known count is not read back") {
  const Device& gpu = shared_device();
  const Tensors inputs{{"x", upload_row(gpu, Floats(400, 1))}};
  for (const std::string picker : {"Gather", "Slice"}) {
    const Model model(gpu, running_sums(400, picker));
    const auto run = [&] {
      const Floats sums = model.run(inputs).at("sums").read<float>();
      CHECK(Floats{sums.at(0), sums.at(200), sums.back()} == Floats{1, 201, 400});
    };
    const Statistics cold = gpu.statistics();
    run();
    const Statistics warm = gpu.statistics();
    // A slice's place is part of its plan.
    CHECK((picker == "Slice" || warm.plans_made - cold.plans_made < 20));
    run();
    CHECK(gpu.statistics().plans_made == warm.plans_made);
    CHECK(gpu.statistics().submits - warm.submits < 20);
  }
}

TEST_CASE("only a short loop can be prepared") {
  const Device& gpu = shared_device();
  const Tensors inputs{{"x", upload_row(gpu, Floats(400, 1))}};
  CHECK_NOTHROW((void)Model(gpu, running_sums(4, "Gather")).prepare(inputs));
  check_throws(ErrorCode::unsupported, {"too long to unroll"},
               [&] { (void)Model(gpu, running_sums(400, "Gather")).prepare(inputs); });
}

TEST_CASE("a recurrent layer takes a dispatch for each step, but no plan") {
  const Device& gpu = shared_device();
  Net net;
  const Model model(gpu, net.file({net("LSTM", {net.input("x", {-1, 1, 8}), net.weight({1, 32, 8}),
                                                net.weight({1, 32, 8})})}));
  const Statistics before = gpu.statistics();
  (void)model.run({{"x", gpu.allocate(DType::float32, {300, 1, 8})}}).begin()->second.read<float>();
  CHECK(gpu.statistics().plans_made - before.plans_made < 8);
  CHECK((gpu.statistics().dispatches - before.dispatches) / 10 == 30);
}

}  // namespace wgk::test
