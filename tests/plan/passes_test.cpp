#include "plan/extensions.hpp"
#include "plan/fixture.hpp"

namespace wgk::plan::test {
namespace {

using enum ErrorCode;
using Workgroups = std::array<std::uint32_t, 3>;

Planner with_passes(std::string_view passes, std::string shader = "main") {
  return demo(fmt::format(R"({{"variants": [{{"id": "a", "passes": [{}]}}]}})", passes),
              std::move(shader));
}

Planner with_dispatch(std::string_view dispatch) {
  return with_passes(fmt::format(R"({{"dispatch": {}}})", dispatch));
}

Planner with_uniform(std::string_view type, std::string_view value) {
  return with_passes(fmt::format(
      R"({{"bindings": [{{"name": "p", "struct": [{{"name": "v", "type": "{}", "value": "{}"}}]}}]}})",
      type, value));
}

std::string enables(const std::string& wgsl) {
  std::string result = wgsl;
  enable_extensions(result);
  return result.substr(0, result.size() - wgsl.size());
}

}  // namespace

TEST_CASE("each level of derive sees and may redefine the outer ones") {
  const Planner planner = demo(R"j({
    "derive": {"n": "numel(shapes.x) / 2", "word": "'min'", "table": {"a": ["n", 1.5, null]}},
    "variants": [{"id": "a", "derive": {"n": "derive.n + 1", "m": "derive.n * 10"},
                  "passes": [{"derive": {"n": "n + 1", "type": "T"}}, {"derive": {"type": "word"}}]}]})j",
                               "{{ n }} {{ derive.n }} {{ m }} {{ type }} {{ table.a }}");
  const Plan plan = planner.plan(request_for({6}));
  CHECK(plan.passes.at(0).wgsl == "5 5 40 f32 [3, 1.5, null]");
  CHECK(plan.passes.at(1).wgsl == "4 4 40 min [3, 1.5, null]");
}

TEST_CASE("a fault in a package names the file, and the path or line") {
  check_refused(demo(R"({"derive": {"bad": "ranks.z + 1"}})"), request_for({1}), invalid_package,
                {"manifest.json: derive.bad: ", "ranks.z = undefined"});
  check_refused(demo("{}", "one\n{{ nothing + 1 }}"), request_for({1}), invalid_package,
                {"main.wgsl.jinja:2"});
}

TEST_CASE("bindings are declared and uniforms filled") {
  const Planner planner = demo(R"j({
    "args": {"k": {"kind": "i32"}}, "derive": {"vector": "'vec4<f32>'", "n": 16},
    "bindings": {"params": {"struct": [
      {"name": "count", "type": "u32", "value": "numel(shapes.x)"}, {"name": "k", "type": "i32"},
      {"name": "scale", "type": "f32", "default": 1}]}},
    "variants": [{"id": "a",
      "intermediates": [{"id": "spare", "dtype": "float16", "shape": "3"},
                        {"id": "sums", "dtype": "uint32", "shape": ["n", 2], "zeroInit": true}],
      "passes": [{"bindings": ["x", {"name": "out", "arg": "y", "elementType": "$vector", "length": "$n"},
                               "sums", "params"], "submitAfter": true}]}]})j",
                               "{{ env.wgsl.resourceDeclarations }}");
  Request request = request_for({64});
  request.arguments["k"] = -2;
  const Plan plan = planner.plan(request);
  const Pass& pass = plan.passes.at(0);
  CHECK(pass.wgsl ==
        "struct Params { count: u32, k: i32, scale: f32, _pad0: u32 };\n"
        "@group(0) @binding(0) var<storage, read> x: array<f32>;\n"
        "@group(0) @binding(1) var<storage, read_write> out: array<vec4<f32>, 16u>;\n"
        "@group(0) @binding(2) var<storage, read_write> sums: array<u32>;\n"
        "@group(0) @binding(3) var<uniform> params: Params;");
  CHECK(pass.submit_after);
  CHECK_FALSE(pass.bindings[0].writable);
  CHECK(pass.bindings[1].index == 1);
  CHECK(pass.bindings[2].source == Binding::Source::scratch);
  CHECK(pass.bindings[2].index == 1);
  CHECK(pass.bindings[3].words == std::vector<std::uint32_t>{64, 0xfffffffe, 0x3f800000, 0});
  REQUIRE(plan.scratch.size() == 2);
  CHECK(plan.scratch[0].bytes == 8);
  CHECK(plan.scratch[1].bytes == 128);
  CHECK(plan.scratch[1].zero_init);
}

TEST_CASE("a uniform holds its value or the call fails") {
  const Request request = request_for({1});
  CHECK(with_uniform("f32", "1 / 0").plan(request).passes.at(0).bindings[0].words[0] == 0x7f800000);
  for (const auto& [type, value] : {std::pair{"u32", "-1"},
                                    {"u32", "4294967296"},
                                    {"u32", "1.5"},
                                    {"i32", "2147483648"},
                                    {"f32", "0 / 0"},
                                    {"f32", "'a'"}}) {
    check_refused(with_uniform(type, value), request, invalid_argument, {R"(uniform "v")", type});
  }
}

TEST_CASE("a pass cannot bind what is absent, or twice what it writes") {
  check_refused(demo(R"({"inputs": {"b": {"dtype": "T", "optional": true}},
                         "variants": [{"id": "a", "passes": [{"bindings": ["b", "y"]}]}]})"),
                request_for({1}), invalid_package, {R"(binds "b")"});
  check_refused(
      with_passes(
          R"({"bindings": ["y", {"name": "z", "arg": "y", "buffer": "read-only-storage"}]})"),
      request_for({1}), invalid_package, {"bound twice"});
}

TEST_CASE("scratch over the binding limit is refused with both sizes") {
  check_refused(demo(R"({"variants": [{"id": "a",
                  "intermediates": [{"id": "big", "dtype": "float32", "shape": [50000000]}]}]})"),
                request_for({1}), limit_exceeded,
                {R"(scratch "big" takes 200000000)", "134217728"});
}

TEST_CASE("each form of dispatch gives workgroups") {
  const auto workgroups = [](std::string_view dispatch) {
    return with_dispatch(dispatch).plan(request_for({6})).passes.at(0).workgroups;
  };
  CHECK(workgroups(R"j({"x": "numel(shapes.x) / 2", "z": 65535})j") == Workgroups{3, 1, 65535});
  CHECK(workgroups(R"({"workgroups": 65535})") == Workgroups{65535, 1, 1});
  CHECK(workgroups(R"({"workgroups": 65536})") == Workgroups{65535, 2, 1});
  CHECK(workgroups(R"({"threads": 129, "workgroupSize": 64})") == Workgroups{3, 1, 1});
  const Request request = request_for({1});
  check_refused(with_dispatch(R"({"x": "65536"})"), request, limit_exceeded, {"65536", "65535"});
  check_refused(with_dispatch(R"({"x": "1 / 2"})"), request, invalid_package,
                {"dispatch.x", "0.5"});
  check_refused(with_dispatch(R"({"threads": 1, "workgroupSize": "0"})"), request, invalid_package,
                {"workgroup size is 0"});
}

TEST_CASE("passes with no work are left out, but still rendered") {
  CHECK(
      with_passes(R"({"dispatch": {"x": 4, "y": "0"}}, {})").plan(request_for({1})).passes.size() ==
      1);
  CHECK(with_dispatch(R"({"x": "0 / 0"})").plan(request_for({0})).passes.empty());
  CHECK(demo(R"({"outputs": {"y": {"shape": [1]}}})").plan(request_for({0})).passes.size() == 1);
  check_refused(demo("{}", "{{ raise_exception('empty') }}"), request_for({0}), invalid_argument,
                {"Demo: empty"});
}

TEST_CASE("padding does not take the name of a field") {
  CHECK(wgsl_of(demo(R"({"variants": [{"id": "a", "passes": [{"bindings": [{"name": "p", "struct": [
      {"name": "n", "type": "u32", "value": 1}, {"name": "_pad0", "type": "u32", "default": 0}]}]}]}]})",
                     "{{ env.wgsl.resourceDeclarations }}"))
            .starts_with("struct Params { n: u32, _pad0: u32, _pad1: u32, _pad2: u32 };"));
}

TEST_CASE("view aliases point at their bindings") {
  const Plan plan =
      with_passes(R"({"bindings": ["y", "x"], "viewAlias": [{"input": "x", "output": "y"}]})")
          .plan(request_for({1}));
  CHECK(plan.passes.at(0).view_aliases == std::vector<std::pair<std::size_t, std::size_t>>{{1, 0}});
}

TEST_CASE("repeat groups nest and unroll in order") {
  const Planner planner = with_passes(
      R"({"id": "outer", "repeat": {"count": 3, "index": "i"}, "passes": [
           {"id": "inner", "repeat": {"count": "repeat.i", "index": "j"}, "passes": [{}]}]}, {})",
      "{{ repeat.i }}{{ repeat.i_count }}{{ repeat.j }}{{ repeat.index }}{{ repeat.count }};");
  std::string all;
  for (const Pass& pass : planner.plan(request_for({1})).passes) {
    all += pass.wgsl;
  }
  CHECK(all == "13001;23002;23112;;");
}

TEST_CASE("too many passes are refused before any is rendered") {
  const auto nested = [](int outer, int middle, int inner) {
    return with_passes(
        fmt::format(R"({{"id": "a", "repeat": {{"count": "{}", "index": "i"}}, "passes": [
      {{"id": "b", "repeat": {{"count": "{}", "index": "j"}}, "passes": [
      {{"id": "c", "repeat": {{"count": "{}", "index": "k"}}, "passes": [{{}}]}}]}}]}})",
                    outer, middle, inner),
        "{{ raise_exception('rendered') }}");
  };
  check_refused(nested(65536, 1, 1), request_for({1}), limit_exceeded, {"65536 repeats"});
  check_refused(nested(65535, 65535, 65535), request_for({1}), limit_exceeded, {"limit"});
  check_refused(nested(65535, 65535, 0), request_for({1}), limit_exceeded, {"limit"});
}

TEST_CASE("enable lines are added for what a shader uses and lacks") {
  for (const char* wgsl :
       {"var a: vec2<f16>;", "let a = 1h;", "let a = 1.5e-3h;", "let a = 2.h;"}) {
    CHECK(enables(wgsl) == "enable f16;\n");
  }
  for (const char* wgsl : {"subgroupAdd (x)", "quadSwapX(x)", "@builtin( subgroup_size ) n: u32"}) {
    CHECK(enables(wgsl) == "enable subgroups;\n");
  }
  CHECK(enables("@subgroup_size(32) fn main() { subgroupMax(1h); }") ==
        "enable f16;\nenable subgroups;\nenable subgroup_size_control;\n");
  for (const char* wgsl :
       {"// f16\n/* a /* b */ subgroupAdd(1h) */ x",
        "let bf16 = width + v.a1h + pack2x16float(f16x);", "let subgroup_size = subgroupCount(1);",
        "enable subgroups, f16; subgroupAdd(1h)", "/* f16"}) {
    CAPTURE(wgsl);
    CHECK(enables(wgsl).empty());
  }
  CHECK(wgsl_of(demo("{}", "1h", device_with({"shader-f16"}))) == "enable f16;\n1h");
  check_refused(demo("{}", "subgroupAdd(1)"), request_for({1}), unsupported, {R"("subgroups")"});
}

}  // namespace wgk::plan::test
