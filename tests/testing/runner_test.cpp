#include "testing/runner.hpp"

#include <fmt/format.h>

#include "support.hpp"
#include "testing/differential.hpp"

namespace wgk::testing {
namespace {

using doctest::Contains;

/// One thread runs `body` in each variant. `more` holds variants beyond the first.
package::PackagePtr package_of(const std::string& name, const std::string& body,
                               const std::string& more = "") {
  const std::string manifest = R"json({
    "inputs": {"x": {"dtype": "T"}},
    "outputs": {"y": {"dtype": "T", "shape": "shapes.x"}},
    "attributes": {"axis": {"default": -1}},
    "typeConstraints": {"T": ["float32", "float16", "uint8"]},
    "when": ["f16Ok(dtypes.T)"],
    "variants": [{
      "variants": [{
        "id": "{id}", "when": ["{when}"], "priority": "{rank}", "derive": {"wrong": "{wrong}"},
        "intermediates": [{"id": "spare", "dtype": "float32", "shape": "1"}],
        "passes": [{"shader": "body.wgsl.jinja", "bindings": ["x", "y", "spare"], "dispatch": {"x": 1}}]
      }],
      "cases": [{"id": "plain", "when": "true", "rank": 0, "wrong": false})json";
  const std::string head =
      "{{ env.wgsl.resourceDeclarations }}\n@compute @workgroup_size(1) fn main() { ";
  return package::load_files(
      {{"manifest.json", manifest + more + R"(]}], "name": ")" + name + "\"}"},
       {"body.wgsl.jinja", head + body + " }"}});
}

constexpr const char* copy =
    "y[0] = x[0]; y[1] = x[1]; {% if not wrong %} y[2] = x[2]; {% endif %}";

std::vector<Case> copy_cases(std::string_view dtype = "float32", std::string_view last = "3") {
  constexpr std::string_view text =
      R"({{"cases": [{{"name": "{{n}}", "each": {{"n": ["a", "b", "c"]}},
    "inputs": {{"x": {{"dtype": "{0}", "shape": [3], "data": {{"kind": "values", "values": [1, 2, {1}]}}}}}},
    "outputs": {{"y": {{"data": {{"kind": "values", "values": [1, 2, {1}]}}}}}}}}]}})";
  return parse_cases(fmt::format(text, dtype, last), "test.json").cases;
}

Report run(const package::PackagePtr& package, const std::vector<Case>& cases,
           RunOptions options = {.require_every_variant = true}) {
  options.device.quiet = true;
  return Runner(options).run(package, cases);
}

doctest::String first_failure(const Report& report) {
  return report.ok() ? "none" : report.failures[0].variant + ": " + report.failures[0].message;
}

TEST_CASE("a right kernel passes, on one thread or several") {
  std::vector<Case> cases = copy_cases();
  cases.resize(9, cases[0]);
  for (const unsigned threads : {1, 2}) {
    const Report report = run(package_of("Copy", copy), cases, {.threads = threads});
    CHECK(first_failure(report) == "none");
    CHECK(report.passed == 9);
    CHECK(report.runs == 9);
  }
}

TEST_CASE("an element that is not written fails, even where 0 or NaN is due") {
  for (const char* last : {"0", "\"NaN\""}) {
    const Report report =
        run(package_of("Copy", "y[0] = x[0]; y[1] = x[1];"), copy_cases("float32", last));
    CHECK(first_failure(report) == Contains("plain: y[2] is"));
    CHECK(report.failed == 3);
  }
}

TEST_CASE("scratch that is read before it is written fails") {
  const auto package = package_of("Copy", "y[0] = x[0]; y[1] = x[1]; y[2] = x[2] + spare[0];");
  CHECK(run(package, copy_cases()).failed == 3);
}

TEST_CASE("the padding after a tensor is guarded") {
  const std::vector<Case> cases = copy_cases("float16");
  const std::string whole = "y[0] = x[0]; y[1] = x[1]; y[2] = x[2];";
  CHECK(first_failure(run(package_of("Copy", whole + "y[3] = 0;"), cases)) ==
        "plain: a write past the end of y, at byte 6 of 6");
  CHECK(run(package_of("Copy", whole + "y[2] += x[3];"), cases).failed == 3);
}

TEST_CASE("a word outside its element's type fails") {
  CHECK(first_failure(run(package_of("Copy", "y[0] = x[0]; y[1] = x[1]; y[2] = 256;"),
                          copy_cases("uint8", "255"))) == Contains("256, which is no uint8"));
}

TEST_CASE("a shader that does not compile fails its cases") {
  const Report report = run(package_of("Copy", "y[0] = missing;"), copy_cases());
  CHECK(first_failure(report) == Contains("missing"));
  CHECK(report.runs == 0);
}

TEST_CASE("a variant that is never chosen is still run") {
  const auto package =
      package_of("Copy", copy, R"(, {"id": "rare", "when": "true", "rank": -1, "wrong": true})");
  const Report every = run(package, copy_cases());
  CHECK(first_failure(every) == Contains("rare: y[2]"));
  CHECK(every.runs == 6);
  const Report sample = run(package, copy_cases(), {.coverage = Coverage::sample});
  CHECK(sample.failed == 1);
  CHECK(sample.runs == 4);
  CHECK(run(package, copy_cases(), {.coverage = Coverage::chosen}).ok());
  CHECK(run(package, copy_cases(), {.variant = "plain", .filter = "b"}).runs == 1);
}

TEST_CASE("a variant that no case reaches fails, unless it is for another device") {
  const auto package = package_of("Copy", copy, R"(,
    {"id": "long", "when": "shapes.x[0] > 3", "rank": 1, "wrong": false},
    {"id": "wide", "when": "device.limits.maxComputeWorkgroupSizeX > 256", "rank": 2, "wrong": false})");
  const Report report = run(package, copy_cases(),
                            {.device = {.default_limits = true}, .require_every_variant = true});
  CHECK(first_failure(report) == "long: no case reaches this variant");
  CHECK(report.failures.size() == 1);
  REQUIRE(report.unavailable.size() == 1);
  CHECK(report.unavailable[0].variant == "wide");
}

TEST_CASE("a variant whose cases were skipped is not blamed on the device") {
  std::vector<Case> cases = copy_cases();
  const auto verdict = [&] {
    const Report report = run(package_of("Copy", copy), cases);
    CHECK(report.ok());
    return doctest::String(report.unavailable.at(0).message);
  };
  for (Case& test : cases) {
    test.outputs.clear();
  }
  CHECK(verdict() == "the cases that reach it were skipped, such as a");
  cases = {{.name = "foreign", .unreadable = "unknown key"}};
  CHECK(verdict() == Contains("no case that wgk can read"));
}

TEST_CASE("a refusal passes only with its message") {
  const std::vector<Case> cases = parse_cases(R"({"refusals": [
    {"name": "right", "inputs": {"x": {"dtype": "int32", "shape": [3]}}, "message": "int32"},
    {"name": "other", "inputs": {"x": {"dtype": "int32", "shape": [3]}}, "message": "axis"},
    {"name": "legal", "inputs": {"x": {"shape": [3]}}, "message": "axis"}]})",
                                              "test.json")
                                      .cases;
  const Report report = run(package_of("Copy", copy), cases, {});
  CHECK(report.passed == 1);
  REQUIRE(report.failures.size() == 2);
  CHECK(report.failures[0].message.starts_with("refused with"));
  CHECK(report.failures[1].message.starts_with("accepted by plain"));
}

TEST_CASE("a case that cannot be judged here is skipped, never passed") {
  std::vector<Case> cases = copy_cases();
  cases[0].outputs.clear();
  cases[1].skip_gpu = SkipGpu::todo;
  cases[2] = copy_cases("float16")[2];
  const Report report =
      run(package_of("Copy", copy), cases, {.device = {.without = {"shader-f16"}}});
  CHECK(report.passed == 0);
  REQUIRE(report.skipped.size() == 3);
  CHECK(doctest::String(report.skipped[0].message) == Contains("no reference"));
  CHECK(doctest::String(report.skipped[2].message) == Contains("shader-f16"));
}

TEST_CASE("a random failure gives the command that repeats it") {
  const auto package = package_of("Softmax", "y[0] = x[0];");
  const Report report = run_random({package}, {.device = {.quiet = true}, .count = 20, .seed = 3});
  REQUIRE(report.failed > 10);
  const Finding& failure = report.failures.back();
  const std::string_view ending = "; repeat with: wgk test --random 1 --seed ";
  const std::size_t place = failure.message.find(ending);
  REQUIRE(place != std::string::npos);
  const std::uint64_t seed = std::stoull(failure.message.substr(place + ending.size()));
  const Report again = run_random({package}, {.device = {.quiet = true}, .count = 1, .seed = seed});
  REQUIRE(again.failures.size() == 1);
  CHECK(again.failures[0].case_name == failure.case_name);
  CHECK(again.failures[0].message == failure.message);
}

}  // namespace
}  // namespace wgk::testing
