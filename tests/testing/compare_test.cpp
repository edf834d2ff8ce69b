#include "testing/compare.hpp"

#include <doctest/doctest.h>

#include "testing/reference.hpp"
#include "testing/tensors.hpp"

namespace wgk::testing {
namespace {

using doctest::Contains;
using enum DType;

doctest::String verdict(const std::string& name, const HostTensor& x, const HostTensors& got,
                        const Values& parameters = {}) {
  return first_mismatch(reference("ai.onnx." + name, {{"x", x}}, parameters), got)
      .value_or("right");
}

doctest::String sum_verdict(const Numbers& x, double got, DType dtype = float32) {
  return verdict("ReduceSum", row(x, dtype), {{"y", row({got}, dtype)}});
}

TEST_CASE("each type's tolerance lies where it is stated") {
  CHECK(sum_verdict({1000}, 1000.09) == "right");
  CHECK(sum_verdict({1000}, 1000.11) == Contains("y[0] is 1000.11, wanted 1000 within 0.1"));
  CHECK(sum_verdict({1000}, 1002.5, float16) == "right");
  CHECK(sum_verdict({1000}, 1003.5, float16) != "right");
  CHECK(sum_verdict({1000}, 1020, bfloat16) == "right");
  CHECK(sum_verdict({1000}, 1032, bfloat16) != "right");
  CHECK(sum_verdict({16777217}, 16777216, int32) != "right");
}

TEST_CASE("only terms that cancel earn an absolute allowance") {
  CHECK(sum_verdict({1e-9, 1e-9}, 0) != "right");
  CHECK(sum_verdict({1000, -1000}, 0.007) == "right");
  CHECK(sum_verdict({1000, -1000}, 0.009) != "right");
  CHECK(verdict("Softmax", row({0, -30}), {{"y", row({1, 0})}}) == Contains("y[1] is 0"));
}

TEST_CASE("NaN and infinity match only themselves") {
  for (const double wanted : {nan, inf, -inf, 1.0}) {
    for (const double got : {nan, inf, -inf, 1.0}) {
      const bool same = got == wanted || (std::isnan(got) && std::isnan(wanted));
      CHECK((sum_verdict({wanted}, got) == "right") == same);
    }
  }
  CHECK(sum_verdict({60000, 60000}, inf, float16) == "right");
  CHECK(sum_verdict({60000, 60000}, 65504, float16) != "right");
}

TEST_CASE("a mismatch gives the first wrong place and the count, or the wrong type") {
  const HostTensor x = filled({100000, 2}, {0});
  HostTensor y = filled(x.shape, {0.5});
  elements<float>(y)[199999] = elements<float>(y)[70001] = 0;
  CHECK(verdict("Softmax", x, {{"y", y}}) ==
        "y[35000, 1] is 0, wanted 0.5 within 5e-05 (2 of 200000 elements wrong)");
  CHECK(verdict("Softmax", row({0}), {{"y", filled({1, 1}, {1})}}) ==
        "y is float32 [1, 1], wanted float32 [1]");
}

TEST_CASE("TopK's values match bit for bit, and `sorted` 0 frees only the order") {
  const auto top_two = [](const Numbers& values, const Numbers& indices, int sorted) {
    return verdict("TopK", row({-0.0, 5, 0.0}),
                   {{"values", row(values)}, {"indices", row(indices, int64)}},
                   {{"k", 2}, {"sorted", sorted}});
  };
  CHECK(top_two({5, -0.0}, {1, 0}, 1) == "right");
  CHECK(top_two({5, 0.0}, {1, 0}, 1) == Contains("values[1]"));
  CHECK(top_two({-0.0, 5}, {0, 1}, 1) != "right");
  CHECK(top_two({-0.0, 5}, {0, 1}, 0) == "right");
  CHECK(top_two({5, -0.0}, {0, 1}, 0) == Contains("values"));
  CHECK(top_two({5, 0.0}, {1, 2}, 0) == Contains("indices"));
}

}  // namespace
}  // namespace wgk::testing
