// Operators that have no reference.

#include <set>

#include "core/json.hpp"
#include "support.hpp"
#include "testing/differential.hpp"
#include "testing/random_case.hpp"

namespace wgk::testing {
namespace {

using doctest::Contains;

/// A Gather in two variants, of which the second runs `other`.
package::PackagePtr gather(const std::string& other = "") {
  const std::string manifest = R"json({
    "name": "Pick",
    "inputs": {"table": {"dtype": "T"}, "picks": {"dtype": "uint32"}},
    "outputs": {"picked": {"dtype": "T", "shape": "shapes.picks"}},
    "attributes": {"mode": {"default": "a"}},
    "attributeConstraints": {"mode": {"values": ["a", "b"]}},
    "typeConstraints": {"T": ["float32", "uint16"]},
    "when": ["ranks.table == 1"],
    "variants": [{"cases": [{"id": "first"}, {"id": "second"}], "variants": [{
      "id": "{id}", "derive": {"variant": "'{id}'"},
      "intermediates": [{"id": "indexOutOfRange", "dtype": "uint32", "shape": "1"}],
      "passes": [{"shader": "pick.wgsl.jinja", "dispatch": {"x": "numel(shapes.picks)"},
                  "bindings": ["table", "picks", "picked", "indexOutOfRange"]}]}]}]})json";
  const std::string shader = R"({{ env.wgsl.resourceDeclarations }}
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
      {% if variant == "second" %})" +
                             other + R"({% endif %}
      if (picks[id.x] >= {{ shapes.table[0] }}u) { indexOutOfRange[0] = 1u; }
      picked[id.x] = table[picks[id.x]];
    })";
  const std::string cases = R"({
    "refusals": [{"name": "past", "message": "out of range", "inputs": {"table": {"shape": [5]},
      "picks": {"dtype": "uint32", "shape": [1], "data": {"kind": "constant", "value": 5}}}}],
    "cases": [{"name": "ends", "inputs": {
      "table": {"shape": [5], "data": {"kind": "linspace", "start": 1, "end": 5}},
      "picks": {"dtype": "uint32", "shape": [2], "data": {"kind": "values", "values": [4, 0]}}},
      "outputs": {"picked": {"data": {"kind": "values", "values": [5, 1]}}}}]})";
  return package::load_files(
      {{"manifest.json", manifest}, {"pick.wgsl.jinja", shader}, {"test.json", cases}});
}

Report run_own_cases(const package::PackagePtr& package) {
  std::vector<Case> cases = cases_of(*package, package::CaseFile::tests).cases;
  // The alarm must not outlast its case.
  cases.push_back(cases.front());
  return Runner({.device = {.quiet = true}, .threads = 1}).run(package, cases);
}

TEST_CASE("a refusal may be an alarm, which every variant must raise") {
  const Report right = run_own_cases(gather());
  CHECK(right.passed == 3);
  CHECK(right.runs == 6);
  const Report silent = run_own_cases(gather("if (picks[id.x] == 5u) { return; }"));
  REQUIRE(silent.failures.size() == 1);
  CHECK(silent.failures[0].message ==
        R"(accepted by second, wanted an error that contains "out of range")");
}

TEST_CASE("random requests vary a package's own case, but for its indices") {
  const RandomCases cases(gather());
  std::set<std::int64_t> lengths;
  std::set<DType> types;
  std::set<std::string> modes;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Case test = cases.with_data(cases.request(seed, 10), seed);
    const plan::TensorType& table = test.inputs.at("table").type;
    lengths.insert(table.shape.at(0));
    types.insert(table.dtype);
    modes.insert(test.attributes.contains("mode") ? to_string(test.attributes.at("mode")) : "");
    CHECK(test.inputs.at("picks").type.shape == Shape{2});
    CHECK(test.inputs.at("picks").data.values.size() == 2);
    CHECK_FALSE(test.outputs.at("picked").data.has_value());
  }
  CHECK(lengths.size() > 8);
  CHECK(*lengths.begin() >= 5);
  CHECK(*lengths.rbegin() <= 1024);
  CHECK(types.size() == 2);
  CHECK(modes.size() == 3);
}

TEST_CASE("random requests find a variant that differs, and an element that is not written") {
  const auto failures = [](const std::string& other) {
    const Report report = run_random({gather(other)}, {.device = {.quiet = true}, .count = 48});
    CHECK(report.passed + report.failed == 48);
    return doctest::String(report.ok() ? "none" : report.failures[0].message);
  };
  CHECK(failures("") == "none");
  CHECK(failures("picked[id.x] = table[1]; if (true) { return; }") ==
        Contains("going by an ordinary call"));
  CHECK(failures("if (id.x == 1u) { return; }") != "none");
}

}  // namespace
}  // namespace wgk::testing
