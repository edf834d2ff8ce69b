#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "support.hpp"
#include "testing/cases.hpp"
#include "testing/tensors.hpp"

namespace wgk::testing {
namespace {

using doctest::Contains;

HostTensor tensor_from(std::string_view input) {
  const std::string text = fmt::format(
      R"({{"fixtureArrays": {{"pair": [7, 8]}}, "cases": [{{"name": "c", "inputs": {{"x": {{{}}}}}}}]}})",
      input);
  const CaseInput x = parse_cases(text, "test.json").cases.at(0).inputs.at("x");
  return generate(x.type, x.data);
}

Numbers made(std::size_t count, std::string_view data, std::string_view dtype = "float32") {
  return numbers_in(tensor_from(
      fmt::format(R"("dtype": "{}", "shape": [{}], "data": {{{}}})", dtype, count, data)));
}

doctest::String refusal(std::string_view input, ErrorCode code = ErrorCode::invalid_package) {
  return test::failure(code, [&] { tensor_from(input); });
}

TEST_CASE("the kinds of data that follow a rule") {
  CHECK(made(3, R"("kind": "values", "values": [1, "-Infinity", 2.5])") == Numbers{1, -inf, 2.5});
  CHECK(made(3, R"("kind": "cycle", "values": {"$ref": "#/fixtureArrays/pair"})") ==
        Numbers{7, 8, 7});
  CHECK(made(2, R"("kind": "constant", "value": true)", "bool") == Numbers{1, 1});
  CHECK(made(1, R"("kind": "negativeInfinity")", "float16") == Numbers{-inf});
  CHECK(made(3, R"("kind": "linspace", "start": 4, "end": -4)") == Numbers{4, 0, -4});
  CHECK(made(2, R"("kind": "fillFloat32", "sinStep": 1, "cosStep": 2, "scale": 4, "offset": 1)") ==
        Numbers{3, static_cast<float>(1 + (2 * (std::sin(1) + std::cos(2))))});
  const HostTensor wide = tensor_from(R"("dtype": "int64", "shape": [2],
      "data": {"kind": "values", "values": ["9007199254740993", -9007199254740993]})");
  CHECK(elements<std::int64_t>(wide)[0] == 9007199254740993);
  CHECK(elements<std::int64_t>(wide)[1] == -9007199254740993);
}

TEST_CASE("random data has its distribution, and follows its seed") {
  const Numbers normal = made(100001, R"("kind": "normal", "scale": 2, "offset": 10)");
  const double mean = std::accumulate(normal.begin(), normal.end(), 0.0) / 100001;
  const double squares = std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0);
  CHECK(std::abs(mean - 10) < 0.03);
  CHECK(std::abs((squares / 100001) - (mean * mean) - 4) < 0.1);
  const auto [least, most] =
      std::ranges::minmax(made(1000, R"("kind": "uniform", "min": 3, "max": 4)"));
  CHECK((least >= 3 && least < 3.01 && most > 3.99 && most <= 4));
  const Numbers whole = made(100, R"("kind": "randint", "min": -1, "max": 1)", "int8");
  CHECK(std::set(whole.begin(), whole.end()) == std::set<double>{-1, 0, 1});
  const Numbers bits = made(9, R"("kind": "bits", "seed": 1)", "int32");
  CHECK(bits == made(9, R"("kind": "bits", "seed": 1)", "int32"));
  CHECK(bits != made(9, R"("kind": "bits", "seed": 2)", "int32"));
  CHECK(numbers_in(tensor_from(R"("shape": [9], "dist": "normal", "seed": 3)")) ==
        made(9, R"("kind": "normal", "seed": 3)"));
}

TEST_CASE("modifiers sprinkle, then order, then set") {
  const Numbers masked = made(
      10000,
      R"("kind": "normal", "sprinkle": {"value": "-Infinity", "share": 0.9}, "order": "descending")");
  CHECK(std::abs(std::ranges::count(masked, -inf) - 9000) < 120);
  CHECK(std::ranges::is_sorted(masked, std::greater{}));
  for (const char* dtype : {"float16", "int8", "int64", "uint32"}) {
    CHECK(std::ranges::is_sorted(made(300, R"("kind": "randint", "order": "ascending")", dtype)));
  }
  CHECK(made(4, R"("kind": "values", "values": [3, 1, -2, 2], "order": "ascending",
                   "set": {"0": 9, "-1": -9})") == Numbers{9, 1, 2, -9});
}

TEST_CASE("a fault in a case file is named with its place") {
  CHECK(refusal(R"("shape": [1], "data": {"kind": "nromal"})") ==
        Contains("test.json: cases[0] (c).inputs.x.data"));
  CHECK(refusal(R"("shape": [1], "data": {"kind": "nromal"})") == Contains("\"normal\""));
  CHECK(refusal(R"("shape": [1], "data": {"kind": "normal", "scael": 2})") == Contains("scale"));
  CHECK(refusal(R"("shape": [1], "dtpye": "int8")") == Contains("dtype"));
  CHECK(refusal(R"("shape": [1], "dtype": "flaot16")") == Contains("float16"));
  CHECK(refusal(R"("shape": [-1])") == Contains("shape[0]"));
  CHECK(refusal(R"("shape": [1], "data": {"kind": "constant", "value": "one"})") ==
        Contains("expected a number"));
  CHECK(refusal(R"("shape": [3], "data": {"kind": "values", "values": [1]})",
                ErrorCode::invalid_argument) == Contains("3 elements, but 1"));
  CHECK(refusal(R"("shape": [3], "set": {"3": 0})", ErrorCode::invalid_argument) ==
        Contains("element 3"));
  CHECK(test::failure(ErrorCode::invalid_package, [] {
          parse_cases(R"({"cases": [{"name": "c", "atrs": {"axis": 0}}]})", "test.json");
        }) == Contains("attrs"));
}

TEST_CASE("a key that would have no effect is refused") {
  CHECK(refusal(R"("shape": [1], "values": [1])") ==
        Contains("normal data: unknown key \"values\""));
  CHECK(refusal(R"("shape": [1], "dist": "normal", "max": 1)") == Contains("\"max\""));
  CHECK(refusal(R"("shape": [1], "data": {"kind": "constant", "value": 1, "scale": 2})") ==
        Contains("\"scale\""));
  CHECK(refusal(R"("shape": [1], "data": {"kind": "normal"}, "scale": 2)") ==
        Contains("\"scale\""));
  for (const auto& file :
       test::Files{{R"({"cases": [], "refusal": []})", "did you mean \"refusals\""},
                   {R"({"cases": [{"name": "c", "message": "m"}]})", "only a member"}}) {
    CHECK(test::failure(ErrorCode::invalid_package, [&] {
            parse_cases(file.first, "test.json");
          }) == Contains(file.second.c_str()));
  }
}

TEST_CASE("a case for another runner is kept with the reason, where that is asked for") {
  const CaseFile file = parse_cases(R"({"runner": 2, "cases": [
    {"name": "a", "preset": "model", "inputs": {"x": {"shape": [1], "dist": "linearMod", "mod": 4}}},
    {"name": "b", "inputs": {"x": {"shape": [1], "dist": "uniform", "signed": false}}},
    {"name": "c", "inputs": {"x": {"shape": [1], "dtype": "float8"}}},
    {"name": "d", "inputs": {"x": {"shape": [1]}}}]})",
                                    "bench.json", Unreadable::skip);
  const auto reason = [&](std::size_t i) {
    return doctest::String(file.cases.at(i).unreadable.value_or("none"));
  };
  CHECK(reason(0) == Contains("cannot read it: inputs.x: unknown kind of data \"linearMod\""));
  CHECK(file.cases[0].preset == "model");
  CHECK(reason(1) == Contains("\"signed\""));
  CHECK(reason(2) == Contains("\"float8\""));
  CHECK(reason(3) == "none");
}

}  // namespace
}  // namespace wgk::testing
