#include <fmt/format.h>

#include "package/catalog.hpp"
#include "package/fixture.hpp"

namespace wgk::package {
namespace {

using enum ErrorCode;

constexpr const char* family_json = R"({
  "familyFormat": 1, "manifest": ["manifest.json"], "tests": ["cases.json"],
  "includes": {"operator": "sum.jinja"}, "extraTypes": {"T": ["bfloat16"]},
  "operators": {
    "Sum": {},
    "Max": {"includes": {"operator": "../lib/max.jinja"}, "dropVariants": ["split"],
            "manifest": [{"derive": {"first": 3}, "attributes": {"axis": null}}]}}})";

// The family "ops", beside a folder of shared files.
class Ops {
 public:
  Ops()
      : folder_({{"kernels/ops/family.json", family_json},
                 {"kernels/ops/manifest.json", demo_manifest(R"({
                    "derive": {"first": 1, "second": "first"}, "attributes": {"axis": {}},
                    "variants": [{"id": "split_rows"}, {"id": "rows", "supersededBy": ["split_rows"]}]})")},
                 {"kernels/ops/main.wgsl", "<{% include 'operator' %}>"},
                 {"kernels/ops/sum.jinja", "sum"},
                 {"kernels/ops/cases.json", R"({"cases": []})"},
                 {"kernels/lib/max.jinja", "max"},
                 {"outside.json", R"({"a": {}})"}}) {}

  [[nodiscard]] std::filesystem::path path() const { return folder_ / "kernels/ops"; }
  void write(const std::string& name, const std::string& text) const {
    folder_.write("kernels/ops/" + name, text);
  }
  void patch(std::string_view change) const { write("family.json", patched(family_json, change)); }
  void add_layer(const std::string& layer) const {
    patch(R"({"manifest": ["manifest.json", )" + layer + "]}");
  }

  [[nodiscard]] PackagePtr load(const std::string& name,
                                ExtraTypes types = ExtraTypes::include) const {
    return load_folder(path().string() + ":" + name, types);
  }
  [[nodiscard]] doctest::String refusal(ErrorCode code = invalid_package) const {
    const auto action = [&] { load("Sum")->verify(); };
    return code == limit_exceeded ? test::quick_refusal(action) : failure(code, action);
  }

 private:
  TempFolder folder_;
};

TEST_CASE("each operator of a family has its own layers, includes and variants") {
  const Ops ops;
  const PackagePtr sum = ops.load("Sum");
  const PackagePtr max = ops.load("Max");
  CHECK(sum->id() == "ai.onnx.Sum");
  CHECK(sum->shader_text("main.wgsl") == "<sum>");
  CHECK(max->shader_text("main.wgsl") == "<max>");
  CHECK(variant_ids(sum->manifest()) == "split_rows rows");
  CHECK(variant_ids(max->manifest()) == "rows");
  CHECK(max->manifest().attributes.empty());
  CHECK(max->manifest().derives.at(0).value.literal == Value(3));
  CHECK(max->digest() != sum->digest());
}

TEST_CASE("extra types are added unless they are left out") {
  const Ops ops;
  CHECK(ops.load("Sum")->manifest().type_variables[0].allowed.back() == DType::bfloat16);
  CHECK(ops.load("Sum", ExtraTypes::omit)->manifest().type_variables[0].allowed.size() == 2);
}

TEST_CASE("operators are found by name, and a wrong one gets the nearest") {
  const Ops ops;
  const Catalog catalog = Catalog::folder(ops.path().parent_path());
  CHECK(catalog.names() == std::vector<std::string>{"Max", "Sum"});
  CHECK(catalog.get("Sum") == catalog.get("ai.onnx.Sum"));
  const auto refusal = [&](const std::string& name) {
    return failure(invalid_argument, [&] { std::ignore = catalog.open(name); });
  };
  CHECK(refusal("Sun") == Contains(R"(did you mean "Sum"?)"));
  CHECK(refusal("com.Sum") == Contains(R"(did you mean "ai.onnx.Sum"?)"));
  CHECK(refusal(ops.path()) == Contains("is a family of Sum, Max; name one"));
}

TEST_CASE("a fault in a family names its file") {
  const Ops ops;
  for (const auto& [patch, message] : std::map<const char*, const char*>{
           {R"({"familyFormat": 2})",
            "family.json: familyFormat: this wgk reads familyFormat 1, not 2"},
           {R"({"operators": {"Sum": {"test": []}}})",
            R"(family.json: operators.Sum: unknown key "test")"},
           {R"({"extraTypes": {"U": []}})",
            "family.json: extraTypes.U: the manifest's typeConstraints has no"},
           {R"({"manifest": ["gone.json"]})", "ops/gone.json: No such file"},
           {R"({"manifest": ["../../outside.json"]})",
            R"(family.json: manifest[0]: "../../outside.json" leaves)"},
           {R"({"tests": ["../../outside.json"]})",
            R"(family.json: tests[0]: "../../outside.json" leaves)"},
           {R"({"includes": {"operator": "../../outside.json"}})",
            R"(includes.operator: "../../outside.json" leaves)"},
           {R"({"manifest": ["manifest.json", {"when": ["n"]}]})",
            "family.json (Sum): when[0]: in `n`"}}) {
    ops.patch(patch);
    CHECK(ops.refusal() == Contains(message));
  }
}

TEST_CASE("two templates of one base name cannot be packed together") {
  const Ops ops;
  ops.add_layer(R"({"variants": [{"id": "b", "passes": [{"shader": "../lib/main.wgsl"}]}]})");
  CHECK(ops.refusal() == Contains("ops/main.wgsl and lib/main.wgsl would both be packed as"));
}

TEST_CASE("an object starts from its base, which is found from the file that names it") {
  const Ops ops;
  ops.write("../lib/routes.json", R"({
    "pass": {"shader": "main.wgsl", "bindings": ["x", "y"], "dispatch": {"x": 1}},
    "route": {"priority": 5, "description": "gone", "derive": {"a": 1, "b": 2}, "passes": [{"$base": "#/pass"}]},
    "wide": {"$base": "routes.json#/route", "derive": {"a": 7}}})");
  ops.add_layer(
      R"({"variants": [{"$base": "../lib/routes.json#/wide", "id": "own", "description": null, "derive": {"c": "a + b"}}]})");
  const PackagePtr package = ops.load("Sum");
  REQUIRE(variant_ids(package->manifest()) == "own split_rows rows");
  const Variant& own = package->manifest().variants[0];
  CHECK(own.description.empty());
  CHECK(names_of(own.derives) == std::vector<std::string>{"a", "b", "c"});
  CHECK(own.derives[0].value.literal == Value(7));
  CHECK(own.shaders == std::vector<std::string>{"main.wgsl"});
}

TEST_CASE("a base that is missing, outside, endless or explosive is refused") {
  const Ops ops;
  std::string doubling;
  for (int i = 0; i < 30; ++i) {
    doubling += fmt::format(R"("{0}": {{"a": {{"$base": "#/{1}"}}, "b": {{"$base": "#/{1}"}}}},)",
                            i, i + 1);
  }
  ops.write("bases.json", "{" + doubling + R"("30": {}, "list": [], "self": {"$base": "#/self"}})");
  const auto refusal = [&](const std::string& base, ErrorCode code = invalid_package) {
    ops.add_layer(R"({"derive": {"$base": ")" + base + "\"}}");
    return ops.refusal(code);
  };
  CHECK(refusal("bases.json") ==
        Contains("family.json: manifest[1].derive.$base: expected FILE#/KEY"));
  CHECK(refusal("bases.json#/none") == Contains(R"(bases.json: the key "none" is missing)"));
  CHECK(refusal("bases.json#/list") == Contains("is not an object"));
  CHECK(refusal("../../outside.json#/a") == Contains("leaves the package's folder"));
  CHECK(refusal("bases.json#/self", limit_exceeded) == Contains("bases.json: self"));
  CHECK(refusal("bases.json#/0", limit_exceeded) == Contains("over the limit"));
}

TEST_CASE("a case with each stands for every combination that the operator can take") {
  const Ops ops;
  ops.write("cases.json", R"({"cases": [
    {"name": "{t}_{n}", "each": {"t": ["float32", "bfloat16"], "size": [{"n": 1, "s": [1]}, {"n": 6, "s": [2, 3]}]},
     "inputs": {"x": {"dtype": "{t}", "shape": [9, "{s}"]}}},
    {"name": "axis", "attrs": {"axis": 0}}, {"name": "port", "outputs": {"z": {}}}]})");
  CHECK(ops.load("Max", ExtraTypes::omit)->cases(CaseFile::tests).value() ==
        R"({"cases":[{"name":"float32_1","inputs":{"x":{"dtype":"float32","shape":[9,1]}}},)"
        R"({"name":"float32_6","inputs":{"x":{"dtype":"float32","shape":[9,2,3]}}}]})");
  const doctest::String all = ops.load("Sum")->cases(CaseFile::tests).value().c_str();
  CHECK(all == Contains("bfloat16_6"));
  CHECK(all == Contains(R"("name":"axis")"));

  ops.write("cases.json", R"({"cases": [{"name": "a", "each": {"n": [1]}, "args": "{m}"}]})");
  CHECK(ops.refusal() == Contains(R"(cases[a]: unknown placeholder "m")"));
}

}  // namespace
}  // namespace wgk::package
