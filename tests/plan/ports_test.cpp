#include "plan/fixture.hpp"

namespace wgk::plan::test {

using enum DType;
using enum ErrorCode;

TEST_CASE("tensors are checked by name, type and shape") {
  const Planner planner = demo(R"({"inputs": {"scale": {"dtype": "T", "optional": true}}})");
  check_refused(planner, {}, invalid_argument, {R"(missing input "x")"});
  check_refused(planner, request_for({2}, uint8), invalid_argument,
                {R"(input "x" is uint8)", "float32, float16, int32"});
  check_refused(planner, request_for({2, -1}), invalid_argument, {"[2, -1]", "negative"});
  check_refused(planner, request_for(Shape(65, 1)), limit_exceeded, {"rank 65"});

  Request request = request_for({2});
  SUBCASE("a misspelt input") {
    request.inputs["scael"] = {float32, {2}};
    check_refused(planner, request, invalid_argument, {R"(did you mean "scale")"});
  }
  SUBCASE("an unknown output") {
    request.outputs["z"];
    check_refused(planner, request, invalid_argument, {R"(unknown output "z")"});
  }
  SUBCASE("two types for one variable") {
    request.inputs["scale"] = {int32, {2}};
    check_refused(planner, request, invalid_argument, {R"("scale" is int32)", "float32", R"("x")"});
  }
  SUBCASE("a supplied output of another shape") {
    request.outputs["y"] = {float32, {3}};
    check_refused(planner, request, invalid_argument, {R"(output "y")", "[3]", "[2]"});
  }
  SUBCASE("a supplied output of another type") {
    request.outputs["y"] = {int32, {2}};
    check_refused(planner, request, invalid_argument, {R"(output "y" is int32)", "float32"});
  }
}

TEST_CASE("each type has its element and its size on the GPU") {
  const Planner planner = demo(
      R"({"typeConstraints": {"T": ["float32", "float16", "bfloat16", "int8", "int16", "int32",
                                    "int64", "uint8", "uint32", "uint64", "bool"]}})",
      "// {{ dtypes.T }} {{ logicalDtypes.T }}");
  struct Row {
    DType dtype;
    const char* element;
    std::uint64_t bytes_of_three;
  };
  for (const Row& row : {Row{float32, "f32", 12}, Row{float16, "f16", 8}, Row{bfloat16, "u32", 8},
                         Row{int8, "i32", 12}, Row{int16, "i32", 12}, Row{int32, "i32", 12},
                         Row{int64, "vec2<u32>", 24}, Row{uint8, "u32", 12}, Row{uint32, "u32", 12},
                         Row{uint64, "vec2<u32>", 24}, Row{boolean, "u32", 12}}) {
    const Plan plan = planner.plan(request_for({3}, row.dtype));
    CHECK(plan.passes.at(0).wgsl == fmt::format("// {} {}", row.element, to_string(row.dtype)));
    CHECK(plan.ports[0].bytes == row.bytes_of_three);
  }
  CHECK(planner.ports(request_for({0}))[0].bytes == 4);
  CHECK(planner.ports(request_for({}, int64))[0].bytes == 8);
}

TEST_CASE("int64 is projected where the port says so") {
  const Planner planner = demo(
      R"({"typeConstraints": {"T": ["int64"]},
          "inputs": {"x": {"storage": "int32", "narrowing": "saturating"}},
          "outputs": {"y": {"dtype": "int64", "storage": "uint32"}}})",
      "{{ dtypes.T }} {{ logicalDtypes.T }} {{ tensorDtypes.x }} {{ tensorDtypes.y }}");
  const Plan plan = planner.plan(request_for({3}, int64));
  CHECK(plan.passes.at(0).wgsl == "i32 int64 int32 uint32");
  CHECK(plan.ports[0].narrowing == Port::Narrowing::saturating);
  CHECK(plan.ports[0].bytes == 12);
  CHECK(plan.ports[1].type.dtype == int64);
  CHECK(plan.ports[1].storage == uint32);

  const Plan already_narrow = planner.plan(request_for({3}, int32));
  CHECK(already_narrow.passes.at(0).wgsl == plan.passes[0].wgsl);
  CHECK(already_narrow.ports[0].narrowing == Port::Narrowing::none);
}

TEST_CASE("int64 may be named as its own storage") {
  const Planner planner = demo(R"({"typeConstraints": {"T": ["int64"]},
      "inputs": {"x": {"storage": "int64"}}, "outputs": {"y": {"storage": "int64"}}})",
                               "{{ dtypes.T }} {{ tensorDtypes.y }}");
  const Plan plan = planner.plan(request_for({3}, int64));
  CHECK(plan.passes.at(0).wgsl == "vec2<u32> int64");
  CHECK(plan.ports[0].bytes == 24);
}

TEST_CASE("a packed uint8 input has four elements a word") {
  const Planner planner = demo(R"({"inputs": {"x": {"dtype": "uint8", "layout": "packed"}},
                                   "outputs": {"y": {"dtype": "uint8"}}})");
  const auto ports = planner.ports(request_for({5}, uint8));
  CHECK(ports[0].packed);
  CHECK(ports[0].bytes == 8);
  CHECK(ports[1].bytes == 20);
}

TEST_CASE("an in-place port is one writable port") {
  const Planner planner = demo(R"({"outputs": {"y": null, "x": {"dtype": "T"}},
                                   "variants": [{"id": "a", "passes": [{"bindings": ["x"]}]}]})");
  Request request = request_for({4});
  const Plan plan = planner.plan(request);
  REQUIRE(plan.ports.size() == 1);
  CHECK((plan.ports[0].is_input && plan.ports[0].is_output));
  CHECK(plan.passes.at(0).bindings[0].writable);
  request.outputs["x"] = {float32, {2, 2}};
  check_refused(planner, request, invalid_argument, {"in place", "[4]", "[2, 2]"});
}

TEST_CASE("an optional output exists only when it is listed") {
  const Planner planner = demo(
      R"j({"outputs": {"mean": {"dtype": "float32", "optional": true, "shape": ["dim(shapes.x, 0)", 1]}}})j",
      "{{ present.mean }} {{ shapes.mean }}");
  Request request = request_for({2, 3});
  CHECK(wgsl_of(planner, request) == "false ");
  request.outputs["mean"];
  CHECK(wgsl_of(planner, request) == "true [2, 1]");
}

TEST_CASE("an output without a shape must be supplied") {
  const Planner planner = demo(R"({"outputs": {"y": {"shape": null}}})");
  Request request = request_for({2});
  check_refused(planner, request, invalid_argument, {R"(output "y" must be supplied)"});
  request.outputs["y"] = {float32, {7}};
  CHECK(planner.ports(request)[1].bytes == 28);
}

TEST_CASE("shapes are inferred on the baseline device, from the derives they reach") {
  const Planner planner = demo(R"j({
    "derive": {"base": "4 if device.features.has('subgroups') else 2", "ofOutput": "ranks.y + 1",
               "length": "base * numel(shapes.x) if true else ofOutput"},
    "outputs": {"y": {"shape": ["length"]}}})j",
                               "{{ shapes.y }} {{ length }}", device_with({"subgroups"}));
  CHECK(wgsl_of(planner) == "[12] 24");
}

TEST_CASE("a shape that cannot be inferred is blamed on the derive that failed") {
  const Planner planner = demo(R"j({"derive": {"both": "broadcastShape(shapes.x, [4])"},
                                    "outputs": {"y": {"shape": "both"}}})j");
  check_refused(planner, request_for({3}), invalid_argument,
                {"manifest.json", "derive.both", "[3] and [4] do not broadcast"});
}

TEST_CASE("an output's own type variable comes from to, its one member, or an input") {
  const auto dtype_of_y = [](std::string_view more, const Request& request) {
    return demo(fmt::format(R"({{"outputs": {{"y": {{"dtype": "U"}}}}, {}}})", more))
        .ports(request)[1]
        .type.dtype;
  };
  Request request = request_for({1});
  CHECK(dtype_of_y(R"("typeConstraints": {"U": ["bool"]})", request) == boolean);
  CHECK(dtype_of_y(R"("typeConstraints": {"U": ["bool", "float32"]})", request) == float32);
  CHECK_THROWS_AS(dtype_of_y(R"("typeConstraints": {"U": ["bool", "int8"]})", request), Error);

  constexpr std::string_view cast = R"("typeConstraints": {"U": ["float32", "int8"]},
      "attributes": {"to": {}}, "attributeConstraints": {"to": {"required": true}})";
  request.attributes["to"] = 3;
  CHECK(dtype_of_y(cast, request) == int8);
  request.attributes["to"] = 11;
  CHECK_THROWS_AS(dtype_of_y(cast, request), Error);
}

TEST_CASE("a tensor over a limit of the device is refused with both sizes") {
  constexpr std::int64_t most = 134217728 / 4;
  CHECK(demo("{}").plan(request_for({most})).ports[0].bytes == 134217728);
  check_refused(demo("{}"), request_for({most + 1}), limit_exceeded,
                {R"(input "x")", "134217732", "maxStorageBufferBindingSize of 134217728"});
  DeviceInfo small = DeviceInfo::baseline();
  small.limits["maxBufferSize"] = 16;
  check_refused(demo(R"({"outputs": {"y": {"shape": [5]}}})", "", small), request_for({1}),
                limit_exceeded, {R"(output "y" takes 20)", "maxBufferSize of 16"});
}

}  // namespace wgk::plan::test
