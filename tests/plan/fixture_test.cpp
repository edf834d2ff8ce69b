#include "plan/fixture.hpp"

#include <nlohmann/json.hpp>

namespace wgk::plan::test {
namespace {

void complete_passes(Json& owner) {
  if (!owner.contains("passes")) {
    owner["passes"] = Json::array({Json::object()});
  }
  for (Json& pass : owner["passes"]) {
    if (pass.contains("repeat")) {
      complete_passes(pass);
      continue;
    }
    pass.emplace("shader", "main.wgsl.jinja");
    pass.emplace("bindings", Json::array({"x", "y"}));
    pass.emplace("dispatch", Json{{"x", 1}});
  }
}

}  // namespace

Planner demo(std::string_view patch, std::string shader, DeviceInfo device) {
  Json manifest = Json::parse(R"({
    "name": "Demo",
    "inputs": {"x": {"dtype": "T"}},
    "outputs": {"y": {"dtype": "T", "shape": "shapes.x"}},
    "typeConstraints": {"T": ["float32", "float16", "int32"]},
    "variants": [{"id": "only"}]})");
  manifest.merge_patch(Json::parse(patch));
  for (Json& variant : manifest["variants"]) {
    complete_passes(variant);
  }
  return {package::load_files({{"manifest.json", manifest.dump()},
                               {"main.wgsl.jinja", std::move(shader)},
                               {"refuse.wgsl.jinja", "{{ raise_exception('no ' ~ attrs.axis) }}"}}),
          std::move(device)};
}

void check_refused(const Planner& planner, const Request& request, ErrorCode code,
                   std::initializer_list<std::string_view> parts) {
  try {
    const Plan plan = planner.plan(request);
    FAIL_CHECK(fmt::format("planned {}, but expected: {}", plan.variant,
                           fmt::join(parts.begin(), parts.end(), " ... ")));
  } catch (const Error& error) {
    const std::string message = error.what();
    CAPTURE(message);
    CHECK(error.code() == code);
    CHECK(message.starts_with("Demo: "));
    for (const std::string_view part : parts) {
      CAPTURE(part);
      CHECK(message.find(part) != std::string::npos);
    }
  }
}

TEST_CASE("the smallest package gives one pass over its two ports") {
  const Plan plan = demo("{}").plan(request_for({2, 3}));
  CHECK(plan.variant == "only");
  REQUIRE(plan.ports.size() == 2);
  CHECK(plan.ports[0].is_input);
  CHECK(plan.ports[1].is_output);
  CHECK(plan.ports[1].type == TensorType{DType::float32, {2, 3}});
  REQUIRE(plan.passes.size() == 1);
  CHECK(plan.passes[0].wgsl == "main");
  CHECK(plan.passes[0].workgroups == std::array<std::uint32_t, 3>{1, 1, 1});
}

}  // namespace wgk::plan::test
