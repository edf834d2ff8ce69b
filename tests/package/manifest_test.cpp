#include <fmt/format.h>

#include "package/fixture.hpp"

namespace wgk::package {
namespace {

Manifest read(std::string_view patch) { return parse_manifest(demo_manifest(patch), "m.json"); }

struct Refusal {
  const char* patch;
  const char* message;
};

// `form` holds each patch at `{}`, and each message follows the file and `path`.
void check_refusals(std::string_view form, std::string_view path,
                    std::initializer_list<Refusal> refusals) {
  for (const auto& [patch, message] : refusals) {
    const std::string whole = fmt::format(fmt::runtime(form), patch);
    INFO(whole);
    CHECK(failure(ErrorCode::invalid_package, [&] { read(whole); }) ==
          Contains(fmt::format("m.json: {}{}", path, message).c_str()));
  }
}

TEST_CASE("a fault at the top of a manifest names the file and the path") {
  check_refusals(
      "{{{}}}", "",
      {
          {R"("name": null)", R"(the key "name" is missing)"},
          {R"("name": "../a")", "name: expected a name"},
          {R"("domain": "Com.x")", "domain: a domain is"},
          {R"("domain": "a/b")", "domain: a domain is"},
          {R"("varients": 1)", R"(unknown key "varients"; did you mean "variants"?)"},
          {R"("$comment": 1)", "$comment: expected a string, got 1"},
          {R"("conformance": "full")", "conformance: unknown conformance"},
          {R"("inputs": [])", "inputs: a list of ports is from before manifestSpec 2.0"},
          {R"("inputs": {"toString": {}})", R"(inputs: the key "toString" is reserved)"},
          {R"("inputs": {"x": {"dtype": "U"}})", "inputs.x.dtype: unknown dtype or type variable"},
          {R"("inputs": {"x": {"optional": 1}})", "inputs.x.optional: expected true or false"},
          {R"("inputs": {"x": {"storage": "int32"}})", "inputs.x.storage: only an int64"},
          {R"("inputs": {"x": {"narrowing": "checked"}})", "inputs.x.narrowing: only an int64"},
          {R"("inputs": {"i": {"dtype": "int64", "storage": "int32"}})",
           R"(inputs.i: the key "narrowing" is missing)"},
          {R"("inputs": {"x": {"layout": "packed"}})", "inputs.x.layout: only a uint8"},
          {R"("outputs": {"x": {"dtype": "int32"}})", "outputs.x: an in-place port"},
          {R"("outputs": {"y": {"shape": [1, "n"]}})", "outputs.y.shape[1]: in `n`: unknown name"},
          {R"("typeConstraints": {"T": ["float64"]})", "typeConstraints.T[0]: unknown dtype"},
          {R"("args": {"k": {"kind": "u64"}})", "args.k.kind: unknown kind"},
          {R"("args": {"k": {"kind": "u32", "oneOf": ["a"]}})", "args.k: only a string"},
          {R"("attributeConstraints": {"a": {}})", "attributeConstraints.a: unknown attribute"},
          {R"("attributes": {"a": {"default": 1}}, "attributeConstraints": {"a": {"required": true}})",
           "attributeConstraints.a: a required attribute cannot"},
          {R"("tunables": {"N": {"default": []}})", "tunables.N.default: a tunable is"},
          {R"("derive": {"rows": 1})", R"(derive.rows: the name "rows" is reserved)"},
          {R"("derive": {"T": 1})", R"(derive.T: the name "T" is reserved)"},
          {R"("derive": {"loop": 1})", R"(derive.loop: the name "loop" is reserved)"},
          {R"("derive": {"a": "b", "b": 1})", "derive.a: in `b`: unknown name"},
          {R"("derive": {"a": "1 if true else b"})",
           "derive.a: in `1 if true else b`: unknown name"},
          {R"("derive": {"a": {"b": "1 +"}})", "derive.a.b: column 4: expected a value"},
          {R"("derive": {"a": "T"})", "derive.a: outside a pass"},
          {R"("when": [])", "when: the list may not be empty"},
          {R"("requires": {"features": ["f16"]})", "requires.features[0]: unknown feature"},
          {R"("bindings": {"sums": {"elementType": "f32"}})",
           R"(bindings.sums: "sums" is not a port)"},
          {R"("variants": [])", "variants: the list may not be empty"},
          {R"("variants": [{"id": "a"}, {"id": "a"}])", "variants[1].id: two variants"},
          {R"("variants": [{"id": "_a"}])", R"(variants[0].id: "_a" is not)"},
      });
}

TEST_CASE("a fault in a variant names the file and the path") {
  check_refusals(
      R"({{"variants": [{{"id": "a", {}}}, {{"id": "b"}}]}})", "variants[0]",
      {
          {R"("use": "b")", R"(: unknown key "use")"},
          {R"("priority": "1")", ".priority: expected a number"},
          {R"("demoteWhen": [])", ".demoteWhen: the list may not be empty"},
          {R"("derive": {"own": true}, "when": ["own"])", ".when[0]: in `own`: unknown name"},
          {R"("supersededBy": ["c"])", ".supersededBy[0]: unknown variant"},
          {R"("supersededBy": ["b"])", ".supersededBy[0]: b does not outrank a"},
          {R"("intermediates": [{"id": "s", "dtype": "int64", "shape": 1}])",
           ".intermediates[0].dtype: an"},
          {R"("intermediates": [{"id": "s", "dtype": "T", "shape": 1}])",
           ".intermediates[0].dtype: unknown"},
          {R"("passes": [])", ".passes: the list may not be empty"},
      });
}

TEST_CASE("a fault in a pass names the file and the path") {
  check_refusals(
      R"({{"variants": [{{"id": "a", "passes": [{{{}}}]}}]}})", "variants[0].passes[0]",
      {
          {R"("shader": "../a.wgsl")", R"(.shader: "../a.wgsl" is not)"},
          {R"("shader": "/a.wgsl")", R"(.shader: "/a.wgsl" is not)"},
          {R"("shader": "a.txt")", R"(.shader: "a.txt" is not)"},
          {R"("dispatch": null)", R"(: the key "dispatch" is missing)"},
          {R"("dispatch": {"x": -1})", ".dispatch.x: expected a whole number"},
          {R"("dispatch": {"workgroups": 1})", R"(.dispatch: unknown key "x")"},
          {R"("bindings": ["z"])", R"(.bindings[0]: unknown binding "z")"},
          {R"("bindings": ["x", {"arg": "y", "name": "x"}])", ".bindings[1]: two bindings"},
          {R"("bindings": [{}])", ".bindings[0]: a binding needs a name"},
          {R"("bindings": [{"scratch": "s"}])",
           ".bindings[0].scratch: in variant a: unknown intermediate"},
          {R"("bindings": [{"arg": "x", "elementType": "$t4"}])",
           ".bindings[0].elementType: in `$t4`"},
          {R"("bindings": [{"arg": "x", "length": 0}])",
           ".bindings[0].length: expected a whole number"},
          {R"("bindings": [{"name": "p", "struct": [{"name": "n", "type": "f16"}]}])",
           ".bindings[0].struct[0].type: unknown type"},
          {R"("viewAlias": [{"input": "x", "output": "z"}])",
           ".viewAlias[0].output: unknown binding"},
          {R"("subgroupCollectivesWidth": 24)", ".subgroupCollectivesWidth: expected"},
      });
}

TEST_CASE("keys that only inform are accepted, and comments are dropped") {
  const Manifest manifest = read(R"j({
    "$schema": "s", "onnx": {"opset": 1}, "sinceVersion": 13, "conformance": "internal-lowering",
    "domain": "com.microsoft", "inputs": {"$comment": "c", "x": {"onnx": "X", "rank": "any + 1"}},
    "derive": {"$comment": "not an expression", "known": "later is defined"},
    "variants": [{"id": "a", "passes": [{"profile": {}, "subgroupCollectivesWidth": "portable",
      "bindings": [{"name": "p", "struct": [
        {"name": "_pad0", "type": "u32", "required": true, "internal": true, "default": 0}]}]}]}]})j");
  CHECK(manifest.id == "com.microsoft.Demo");
  CHECK(manifest.inputs.size() == 1);
  CHECK(manifest.derives.size() == 1);
}

TEST_CASE("a manifest's requirements are merged into each variant's") {
  const Requirements merged = read(R"({
    "requires": {"features": ["subgroups"], "subgroupMinSize": 16, "limits": {"a": 8, "b": 2}},
    "variants": [{"id": "v", "requires": {"features": ["shader-f16", "subgroups"],
                                          "subgroupMinSize": 4, "limits": {"a": 1, "b": 9}}}]})")
                                  .variants[0]
                                  .requirements;
  CHECK(merged.features == std::vector<std::string>{"subgroups", "shader-f16"});
  CHECK(merged.subgroup_min_size == 16);
  CHECK(merged.limits == decltype(merged.limits){{"a", 8}, {"b", 9}});
}

TEST_CASE("a variant family gives every template for every case") {
  const Manifest manifest = read(R"({"variants": [{"id": "plain"}, {
    "cases": [{"w": 1, "more": ["true", "1 < {w}"], "note": "one"}, {"w": 4, "more": [], "note": null}],
    "variants": [{"id": "a{w}", "description": "{note}", "when": ["{more}", "false"], "derive": {"n{w}": "{w}"}},
                 {"id": "b{w}", "priority": "{w}"}]}]})");
  REQUIRE(variant_ids(manifest) == "b4 b1 plain a1 a4");
  const Variant& first = manifest.variants[3];
  CHECK(first.description == "one");
  REQUIRE(first.when.size() == 3);
  CHECK(first.when[1].text == "1 < 1");
  CHECK(first.derives.at(0).name == "n1");
  CHECK(first.derives[0].value.literal == Value(1));
  CHECK(manifest.variants[4].description.empty());
  CHECK(manifest.variants[4].when.size() == 1);
}

TEST_CASE("two axes give every pair but those excluded, with overrides") {
  CHECK(variant_ids(read(R"({"variants": [{
    "axes": {"kind": [{"$key": "r", "k": "rows"}, {"$key": "c", "k": "columns"}],
             "width": [{"$key": "1", "w": ""}, {"$key": "4", "w": "_vec4"}]},
    "exclude": [["c", "1"]], "cases": [{"kind": "c", "width": "4", "k": "tiles"}],
    "variants": [{"id": "{k}{w}"}]}]})")) == "rows rows_vec4 tiles_vec4");
}

TEST_CASE("a fault in a variant family names its template or the variant it made") {
  check_refusals(R"({{"variants": [{{{}}}]}})", "variants[",
                 {
                     {R"("cases": [{"width": 1}], "variants": [{"id": "a{widht}"}])",
                      R"(0].variants[0]: unknown placeholder "widht"; did you mean "width"?)"},
                     {R"("cases": [{"w": "{w}"}], "variants": [{"id": "a{w}"}])",
                      "0].variants[0]: the placeholder {w} refers to itself"},
                     {R"("cases": [{"w": 4}], "variants": [{"id": "a{w}", "when": ["n"]}])",
                      "a4].when[0]: in `n`"},
                     {R"("axes": [[{"$key": "a"}]], "variants": [{"id": "a"}])",
                      "0].axes: expected two axes, got 1"},
                 });
}

}  // namespace
}  // namespace wgk::package
