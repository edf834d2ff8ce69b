#include <nlohmann/json.hpp>

#include "core/device_json.hpp"
#include "plan/fixture.hpp"

namespace wgk::plan::test {
namespace {

using enum ErrorCode;

constexpr std::string_view routes = R"j({
  "derive": {"width": "dim(shapes.x, -1)"},
  "variants": [
    {"id": "general", "when": ["width < 1000"], "demoteWhen": ["width > 100"]},
    {"id": "narrow", "priority": 9, "when": ["width <= 8"], "demoteWhen": ["width == 8"]},
    {"id": "wide", "priority": 5, "when": ["width < 500"], "demoteWhen": ["width > 200"],
     "supersededBy": ["narrow"]},
    {"id": "lanes", "priority": 20, "requires": {"features": ["subgroups"]}}]})j";

constexpr std::string_view refusing = R"j({
  "attributes": {"axis": {"default": 0}},
  "outputs": {"y": {"shape": ["attrs.axis"]}},
  "variants": [{"id": "a"}, {"id": "b"},
    {"id": "refuse", "priority": 99, "when": ["attrs.axis < 0 or attrs.axis > 3"],
     "passes": [{"shader": "refuse.wgsl.jinja"}]}]})j";

std::string explained(const Planner& planner, const Request& request) {
  std::string text;
  for (const Verdict& verdict : planner.explain(request)) {
    text +=
        fmt::format("{} {}: {}\n", verdict.variant, status_name(verdict.status), verdict.reason);
  }
  return text;
}

Request forcing(std::string variant, Shape shape) {
  Request request = request_for(std::move(shape));
  request.variant = std::move(variant);
  return request;
}

}  // namespace

TEST_CASE("the first undemoted variant wins, or else the first demoted one") {
  const Planner planner = demo(routes);
  CHECK(planner.plan(request_for({4})).variant == "narrow");
  CHECK(planner.plan(request_for({8})).variant == "wide");
  CHECK(planner.plan(request_for({300})).variant == "wide");
  CHECK(planner.plan(request_for({600})).variant == "general");
  CHECK(demo(routes, "", device_with({"subgroups"})).plan(request_for({4})).variant == "lanes");
  CHECK(demo(R"({"variants": [{"id": "b"}, {"id": "a"}]})").plan(request_for({1})).variant == "b");
}

TEST_CASE("explain gives a verdict on every variant") {
  CHECK(explained(demo(routes), request_for({4})) ==
        "lanes rejected: needs the device feature \"subgroups\"\n"
        "narrow chosen: \nwide rejected: superseded by narrow\ngeneral eligible: \n");
  CHECK(explained(demo(routes), request_for({150})) ==
        "lanes rejected: needs the device feature \"subgroups\"\n"
        "narrow rejected: `width <= 8` is false, with width = 150\nwide chosen: \n"
        "general demoted: `width > 100` is true, with width = 150\n");
}

TEST_CASE("when nothing accepts, the error gives each failed clause with its values") {
  check_refused(demo(routes), request_for({2000}), unsupported,
                {"narrow: `width <= 8` is false, with width = 2000", "general: `width < 1000`",
                 "lanes: needs"});
  check_refused(
      demo(R"j({"when": ["ranks.x == 1 and numel(shapes.x) < device.limits.maxBindGroups"]})j"),
      request_for({2, 3}), invalid_argument,
      {"with ranks.x = 2, shapes.x = [2, 3], device.limits.maxBindGroups = 4"});
}

TEST_CASE("a clause must be exactly true, and its error rejects only its variant") {
  const Planner planner = demo(R"({"variants": [
    {"id": "truthy", "when": ["1"]}, {"id": "broken", "when": ["ranks.nothing > 1"]},
    {"id": "badDemotion", "demoteWhen": ["ranks.nothing > 1"]}, {"id": "last"}]})");
  CHECK(planner.plan(request_for({1})).variant == "last");
  const auto verdicts = planner.explain(request_for({1}));
  CHECK(verdicts[0].reason == "`1` is 1, not true");
  CHECK(verdicts[1].reason.find("variants[1].when[0]") != std::string::npos);
  CHECK(verdicts[2].status == Verdict::Status::rejected);
}

TEST_CASE("requirements are held against the device") {
  constexpr std::string_view needy = R"({"variants": [
    {"id": "memory", "requires": {"limits": {"maxComputeWorkgroupStorageSize": 32768}}},
    {"id": "lanes", "requires": {"features": ["subgroups"], "subgroupMinSize": 32}}, {"id": "plain"}]})";
  DeviceInfo device = device_with({"subgroups"});
  const auto chosen = [&] { return demo(needy, "", device).plan(request_for({1})).variant; };
  device.subgroup_min_size = 16;
  CHECK(chosen() == "plain");
  device.subgroup_min_size = 32;
  CHECK(chosen() == "lanes");
  device.limits["maxComputeWorkgroupStorageSize"] = 32768;
  CHECK(chosen() == "memory");
  device.limits["maxStorageBuffersPerShaderStage"] = 1;
  check_refused(demo(needy, "", device), request_for({1}), unsupported,
                {"maxStorageBuffersPerShaderStage of 2, and the device has 1"});
}

TEST_CASE("a pattern of subgroup matrices must match one that the device reports") {
  constexpr std::string_view needy = R"({"variants": [
    {"id": "cores", "requires": {"subgroupMatrixConfigs": [{"componentType": "f16", "K": 16}]}},
    {"id": "plain"}]})";
  const auto chosen = [&](std::string_view configs) {
    const DeviceInfo read =
        parse_device(Json::parse(fmt::format(R"({{"subgroupMatrixConfigs": [{}]}})", configs)));
    return demo(needy, "", parse_device(to_json(device_value(read))))
        .plan(request_for({1}))
        .variant;
  };
  CHECK(chosen("") == "cores");
  CHECK(chosen(R"({"componentType": "f16", "M": 8, "N": 8, "K": 16})") == "cores");
  CHECK(
      chosen(
          R"({"componentType": "f16", "M": 8, "N": 8, "K": 8}, {"componentType": "i8", "M": 8, "N": 8, "K": 16})") ==
      "plain");
  CHECK_THROWS_AS(chosen(R"({"componentType": "f16"})"), Error);
}

TEST_CASE("a forced variant may be demoted or superseded, but must accept the request") {
  const Planner planner = demo(routes);
  CHECK(planner.plan(forcing("wide", {4})).variant == "wide");
  CHECK(planner.plan(forcing("narrow", {8})).variant == "narrow");
  check_refused(planner, forcing("narrow", {9}), unsupported, {"narrow", "width = 9"});
  check_refused(planner, forcing("lanes", {9}), unsupported, {"subgroups"});
  check_refused(planner, forcing("narow", {9}), invalid_argument, {R"(did you mean "narrow")"});
  CHECK(planner.accepting_variants(request_for({4})) ==
        std::vector<std::string>{"narrow", "wide", "general"});
  CHECK(planner.accepting_variants(request_for({600})) == std::vector<std::string>{"general"});
}

TEST_CASE("a package's refusal comes in its own words, whatever else is wrong or forced") {
  const Planner planner = demo(refusing);
  for (const char* variant : {"", "b"}) {
    Request request = forcing(variant, {1});
    request.attributes["axis"] = 4;
    CHECK_THROWS_WITH_AS(std::ignore = planner.plan(request), "Demo: no 4", Error);
    CHECK_THROWS_WITH_AS(std::ignore = planner.accepting_variants(request), "Demo: no 4", Error);
    request.outputs["y"] = {DType::float32, {1}};
    check_refused(planner, request, invalid_argument, {"no 4"});
    request.outputs.clear();
    request.attributes["axis"] = -1;
    check_refused(planner, request, invalid_argument, {"no -1"});
  }
}

TEST_CASE("float16 without shader-f16 names the feature, when that is the cause") {
  const Request half = request_for({2}, DType::float16);
  const Planner guarded = demo(R"j({"when": ["f16Ok(dtypes.T)", "ranks.x == 1"]})j");
  check_refused(guarded, half, unsupported, {"shader-f16"});
  check_refused(demo("{}", "{{ env.wgsl.resourceDeclarations }}"), half, unsupported,
                {"shader-f16"});
  check_refused(guarded, request_for({2, 2}), invalid_argument, {"ranks.x = 2"});
}

}  // namespace wgk::plan::test
