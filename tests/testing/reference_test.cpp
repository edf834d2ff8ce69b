#include "testing/reference.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "core/files.hpp"
#include "support.hpp"
#include "testing/cases.hpp"
#include "testing/tensors.hpp"

namespace wgk::testing {
namespace {

using Integers = std::vector<std::int64_t>;
using enum DType;

constexpr double int_max = std::numeric_limits<std::int32_t>::max();
constexpr double int_min = std::numeric_limits<std::int32_t>::min();

struct Answer {
  Answer(const std::string& name, const HostTensors& inputs, const Values& parameters = {},
         const std::string& output = "y") {
    const Expected expected = reference("ai.onnx." + name, inputs, parameters).outputs.at(output);
    const float* floats = expected.approximate.get();
    shape = expected.type.shape;
    numbers = expected.exact ? numbers_in(*expected.exact)
                             : Numbers(floats, floats + element_count(shape));
  }

  /// Within float32's rounding. The plain distance keeps `first_mismatch` out of these tests.
  bool operator==(const Numbers& wanted) const {
    return std::ranges::equal(numbers, wanted, [](double a, double b) {
      return a == b || (std::isnan(a) && std::isnan(b)) ||
             (std::isfinite(b) && std::abs(a - b) <= 2e-7 * std::abs(b));
    });
  }

  Shape shape;
  Numbers numbers;
};

Answer of(const std::string& name, const HostTensor& x, const Values& parameters = {},
          const std::string& output = "y") {
  return {name, {{"x", x}, {"scale", row({1}, x.dtype)}}, parameters, output};
}

Numbers top(const HostTensor& x, int k, int largest = 1) {
  return of("TopK", x, {{"k", k}, {"largest", largest}}, "indices").numbers;
}

TEST_CASE("Softmax and LogSoftmax") {
  CHECK(of("Softmax", row({1, 2, 3})) == Numbers{0.09003057, 0.24472847, 0.66524096});
  CHECK(of("Softmax", filled({2}, {std::numeric_limits<float>::lowest()})) == Numbers{0.5, 0.5});
  Numbers masked(131072, -inf);
  Numbers shares(masked.size(), 0);
  std::fill_n(masked.rbegin(), 2, 0);
  std::fill_n(shares.rbegin(), 2, 0.5);
  CHECK(of("Softmax", row(masked)) == shares);
  CHECK(of("Softmax", filled({131072}, {0}, float16)) == Numbers(131072, 0x1p-17));
  CHECK(of("Softmax", filled({1, 3}, {0}, float16)) == Numbers(3, 1.0 / 3));
  CHECK(of("Softmax", filled({4, 2}, {-inf, -inf, 1, inf, nan, 1, -inf, 1})) ==
        Numbers{nan, nan, nan, nan, nan, nan, 0, 1});
  CHECK(of("Softmax", filled({2, 2}, {0, -inf, 0, 5}), {{"axis", 0}}) == Numbers{0.5, 0, 0.5, 1});
  CHECK(of("LogSoftmax", row({0, -200})) == Numbers{0, -200});
}

TEST_CASE("LayerNormalization and RMSNormalization") {
  const std::string name = "LayerNormalization";
  CHECK(of(name, row({40000, 40001, 40002, 40003})) ==
        Numbers{-1.3416355, -0.4472118, 0.4472118, 1.3416355});
  CHECK(of(name, filled({768}, {1234.567})) == Numbers(768, 0));
  const HostTensor wide = filled({4}, {-500, 500}, float16);
  CHECK(of(name, wide) == Numbers{-1, 1, -1, 1});
  CHECK(of(name, wide, {}, "invStdDev") == Numbers{0.002});
  CHECK(Answer(name, {{"x", filled({2, 1}, {5, 7})}, {"scale", row({2})}, {"b", row({3})}}) ==
        Numbers{3, 3});
  CHECK(of(name, filled({2, 0}, {}), {}, "mean") == Numbers{nan, nan});
  CHECK(of(name, filled({2, 3, 4}, {1}), {{"axis", 1}}, "mean").shape == Shape{2, 1, 1});
  CHECK(Answer(name,
               {{"x", filled({2, 2, 2}, {-1, 1})}, {"scale", filled({2, 1, 2}, {1, 2, 3, 4})}},
               {{"axis", 1}, {"epsilon", 0}}) == Numbers{-1, 2, -1, 2, -3, 4, -3, 4});
  // 1.2247 rounds to 1.2246 in float16 before it is scaled.
  CHECK(Answer(name, {{"x", row({-1, 0, 1}, float16)}, {"scale", row({1024}, float16)}}) ==
        Numbers{-1254, 0, 1254});
  CHECK(of("RMSNormalization", row({-300, 0, 0, 0}, float16)) == Numbers{-2, 0, 0, 0});
}

TEST_CASE("ReduceSumSquare") {
  const std::string name = "ReduceSumSquare";
  const HostTensor square = filled({2, 2}, {1, -2, 3, 4});
  CHECK(of(name, square) == Numbers{30});
  CHECK(of(name, square).shape == Shape{1, 1});
  CHECK(of(name, square, {{"noop_with_empty_axes", 1}}) == Numbers{1, 4, 9, 16});
  const Answer empty = of(name, filled({2, 0, 4}, {}), {{"axes", Integers{-2}}});
  CHECK(empty == Numbers(8, 0));
  CHECK(empty.shape == Shape{2, 1, 4});
  CHECK(of(name, filled({4096, 2}, {1}, float16), {{"axes", Integers{0}}}) == Numbers{4096, 4096});
  CHECK(of(name, filled({16778240}, {1})).numbers == Numbers{16778240});
  CHECK(of(name, row({4097}, int32)).numbers == Numbers{16785409});
  CHECK(of(name, row({50000, 50000}, int32)).numbers == Numbers{int_max});
  CHECK(of(name, filled({9}, {int_min}, int32)).numbers == Numbers{int_max});
}

TEST_CASE("each reduction of some numbers, and of none") {
  struct Row {
    std::string name;
    double some;
    double none;
  };
  const double log_sum_exp = std::log(std::exp(3) + std::exp(-4) + std::exp(12));
  for (const Row& wanted : std::vector<Row>{{"ReduceSum", 11, 0},
                                            {"ReduceMean", 11.0 / 3, nan},
                                            {"ReduceMax", 12, -inf},
                                            {"ReduceMin", -4, inf},
                                            {"ReduceProd", -144, 1},
                                            {"ReduceL1", 19, 0},
                                            {"ReduceL2", 13, 0},
                                            {"ReduceLogSum", std::log(11), -inf},
                                            {"ReduceLogSumExp", log_sum_exp, -inf}}) {
    INFO(wanted.name);
    CHECK(of(wanted.name, row({3, -4, 12}, bfloat16)) == Numbers{wanted.some});
    CHECK(of(wanted.name, row({})) == Numbers{wanted.none});
    CHECK(of(wanted.name, row({1, nan, 2})) == Numbers{nan});
  }
  CHECK(of("ReduceLogSumExp", row({1000, 1000})) == Numbers{1000 + std::log(2)});
  CHECK(of("ReduceLogSumExp", row({-inf, -inf})) == Numbers{-inf});
  CHECK(of("ReduceL2", row({300, 400}, float16)) == Numbers{500});
  CHECK(of("ReduceMax", row({0, 1}, boolean)) == Numbers{1});
  CHECK(of("ReduceMax", row({}, boolean)) == Numbers{0});
  CHECK(of("ReduceMin", row({}, boolean)) == Numbers{1});
  CHECK(of("ReduceMax", row({}, int8)) == Numbers{-128});
}

TEST_CASE("int32 reductions are exact, then truncated, then saturated") {
  const auto whole = [](const std::string& name, const Numbers& x) {
    return of(name, row(x, int32)).numbers.at(0);
  };
  CHECK(whole("ReduceSum", {int_max, int_max, int_min, -5}) == int_max - 6);
  CHECK(whole("ReduceSum", {int_min, -1}) == int_min);
  CHECK(whole("ReduceMean", {int_max, int_max}) == int_max);
  CHECK(whole("ReduceMean", {-3, -4}) == -3);
  CHECK(whole("ReduceMean", {}) == 0);
  CHECK(whole("ReduceL1", {int_min}) == int_max);
  CHECK(whole("ReduceL2", {int_max - 1, 65535}) == int_max - 1);
  CHECK(whole("ReduceL2", {int_max - 1, 65536}) == int_max);
  CHECK(whole("ReduceProd", {int_max, int_max, int_max, -1}) == int_min);
  CHECK(whole("ReduceProd", {int_max, int_max, int_max, 0}) == 0);
}

TEST_CASE("a reduction over any axes agrees with a plain loop, however it is cut up") {
  for (const Shape& shape : {Shape{3, 1, 4, 5}, Shape{2, 3, 170, 300}}) {
    const HostTensor x = generate(
        {int32, shape}, {.kind = Data::Kind::randint, .min = Number{-99}, .max = Number{99}});
    const std::span<const std::int32_t> values = elements<std::int32_t>(x);
    for (unsigned mask = 1; mask < 16; ++mask) {
      Integers axes;
      Shape kept = shape;
      for (unsigned axis = 0; axis < 4; ++axis) {
        if ((mask >> axis & 1U) != 0) {
          axes.push_back(axis);
          kept[axis] = 1;
        }
      }
      Numbers sums(element_count(kept));
      for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        std::int64_t output = 0;
        std::int64_t stride = std::ssize(values);
        for (std::size_t axis = 0; axis < 4; ++axis) {
          stride /= shape[axis];
          output = (output * kept[axis]) + (i / stride % kept[axis]);
        }
        sums[output] += values[i];
      }
      CHECK(of("ReduceSum", x, {{"axes", axes}}).numbers == sums);
    }
  }
}

TEST_CASE("ArgMin and ArgMax") {
  const Values last{{"select_last_index", 1}};
  for (const double sign : {1, -1}) {
    const std::string name = sign > 0 ? "ArgMin" : "ArgMax";
    CHECK(of(name, filled({10}, {sign * inf})) == Numbers{0});
    CHECK(of(name, filled({10}, {sign * inf}), last) == Numbers{9});
    CHECK(of(name, row({sign * 4, sign * 2, nan, sign})) == Numbers{3});
    CHECK(of(name, row({nan, 2, 1}), last) == Numbers{0});
    CHECK(of(name, row({0, sign * -1e-45})) == Numbers{1});
    CHECK(of(name, row({sign * 0.0, sign * -0.0})) == Numbers{0});
    CHECK(of(name, row({sign * 16777217, sign * 16777216}, int32)) == Numbers{1});
    Numbers ones(602048, sign);
    ones[70001] = ones[602047] = -sign;
    CHECK(of(name, row(ones)).numbers == Numbers{70001});
    CHECK(of(name, row(ones), last).numbers == Numbers{602047});
  }
  for (const DType dtype : {int64, uint64}) {
    HostTensor x = filled({2}, {0x1p53}, dtype);
    ++elements<std::uint64_t>(x)[1];
    CHECK(of("ArgMax", x) == Numbers{1});
    CHECK(top(x, 1) == Numbers{1});
  }
  CHECK(of("ArgMax", row({1, 0x1p64}, uint64)) == Numbers{1});
  CHECK(test::failure(ErrorCode::invalid_argument, [] { of("ArgMin", row({})); }) ==
        doctest::Contains("axis 0"));
}

TEST_CASE("TopK") {
  CHECK(top(row({3, 2, 3, 2, 1, 1}), 3) == Numbers{0, 2, 1});
  CHECK(top(row({3, 2, 3, 2, 1, 1}), 3, 0) == Numbers{4, 5, 1});
  Numbers first(50);
  std::iota(first.begin(), first.end(), 0);
  CHECK(top(filled({151936}, {0}), 50) == first);
  CHECK(top(filled({600000}, {0}), 50) == first);
  CHECK(top(row({-inf, 0, -inf, -inf, -inf}), 4) == Numbers{1, 0, 2, 3});
  CHECK(top(row({1, nan, 3, 2, -nan, 0}), 3) == Numbers{1, 4, 2});
  CHECK(top(row({1, nan, 3, 2, -nan, 0}), 3, 0) == Numbers{5, 0, 3});
  const HostTensor zeros = filled({4}, {-0.0, 0.0});
  CHECK(top(zeros, 3) == Numbers{0, 1, 2});
  CHECK(reference("ai.onnx.TopK", {{"x", zeros}}, {{"k", 3}}).outputs.at("values").exact->bytes ==
        row({-0.0, 0.0, -0.0}).bytes);
  CHECK(top(row({int_min, 0, int_max}, int32), 2, 0) == Numbers{0, 1});
  CHECK(of("TopK", filled({0, 3}, {}), {{"k", 2}}, "values").shape == Shape{0, 2});
  CHECK(of("TopK", filled({2, 3}, {1}), {{"k", 0}}, "values").shape == Shape{2, 0});
  CHECK(of("TopK", filled({3, 2}, {1, 6, 3, 5, 2, 4}), {{"k", 2}, {"axis", 0}}, "values") ==
        Numbers{3, 6, 2, 5});
}

/// Returns whether the case states any answer.
bool check_stated_answers(const std::string& name, const Case& test) {
  if (std::ranges::none_of(test.outputs,
                           [](const auto& out) { return out.second.data.has_value(); })) {
    return false;
  }
  HostTensors inputs;
  for (const auto& [port, input] : test.inputs) {
    inputs[port] = generate(input.type, input.data);
  }
  Values parameters = test.attributes;
  parameters.insert(test.arguments.begin(), test.arguments.end());
  for (const auto& [port, output] : test.outputs) {
    if (!output.data) {
      continue;
    }
    INFO(name, " ", test.name, " ", port);
    const Answer answer(name, inputs, parameters, port);
    REQUIRE(answer.shape == *output.shape);
    const Numbers wanted = numbers_in(generate({*output.dtype, answer.shape}, *output.data));
    const Numbers got = numbers_in(filled(answer.shape, answer.numbers, *output.dtype));
    CHECK(std::ranges::equal(got, wanted, [&stated = output](double a, double b) {
      return a == b || (std::isnan(a) && std::isnan(b)) ||
             std::abs(a - b) <= stated.absolute_tolerance.value_or(0) +
                                    (stated.relative_tolerance.value_or(0) * std::abs(b));
    }));
  }
  return true;
}

constexpr const char* upstream = WGK_SOURCE_DIR "/../shared/upstream";

TEST_CASE("the references give the answers that Hugging Face's cases state" *
          doctest::skip(!std::filesystem::exists(upstream))) {
  std::size_t stated = 0;
  for (const std::string name :
       {"Softmax", "LayerNormalization", "ReduceSumSquare", "ArgMin", "TopK"}) {
    const std::filesystem::path folder = std::filesystem::path(upstream) / ("ai.onnx." + name);
    for (const Case& test : parse_cases(read_file(folder / "test.json", 1U << 24U), name).cases) {
      stated += check_stated_answers(name, test) ? 1 : 0;
    }
    CHECK(parse_cases(read_file(folder / "bench.json", 1U << 24U), name).cases.size() >= 10);
  }
  CHECK(stated == 70);
}

}  // namespace
}  // namespace wgk::testing
