#include "plan/export.hpp"

#include <nlohmann/json.hpp>
#include <random>

#include "core/files.hpp"
#include "plan/fixture.hpp"

namespace wgk::plan::test {
namespace {

Planner three_passes() {
  return demo(R"j({"derive": {"type": "'f32'"}, "variants": [{"id": "a",
    "intermediates": [{"id": "sums", "dtype": "uint32", "shape": "2", "zeroInit": true}],
    "passes": [
      {"name": "first", "bindings": ["x", "sums"], "dispatch": {"x": 3}},
      {"name": "again", "bindings": ["x", "sums"]},
      {"name": "last", "derive": {"type": "'f16'"}, "submitAfter": true,
       "bindings": ["y", {"name": "p", "struct": [{"name": "n", "type": "u32", "value": "7"}]}]}]}]})j",
              "{{ type }}", device_with({"shader-f16", "subgroups"}));
}

}  // namespace

TEST_CASE("an export describes buffers, bindings and dispatches, with one file a distinct shader") {
  const auto files = exported_files(three_passes(), request_for({2, 3}));
  CHECK(files.size() == 3);
  CHECK(files.at("0-main.wgsl") == "f32");
  CHECK(files.at("1-main.wgsl") == "enable f16;\nf16");

  const Json plan = Json::parse(files.at("plan.json"));
  CHECK(plan["planFormat"] == 1);
  CHECK(plan["operator"] == "ai.onnx.Demo");
  CHECK(plan["requiredFeatures"] == Json::parse(R"(["shader-f16"])"));
  CHECK(plan["device"]["limits"]["maxComputeWorkgroupStorageSize"] == 16384);
  CHECK(plan["buffers"][1] == Json::parse(R"({"name": "y", "role": "output", "bytes": 24,
    "dtype": "float32", "storage": "float32", "packed": false, "shape": [2, 3]})"));
  CHECK(plan["buffers"][2] ==
        Json::parse(R"({"name": "sums", "role": "scratch", "bytes": 8, "zeroInit": true})"));
  CHECK(plan["passes"][0] == Json::parse(R"({"name": "first", "shader": "0-main.wgsl",
    "workgroups": [3, 1, 1], "submitAfter": false, "bindings": [
      {"name": "x", "type": "read-only-storage", "buffer": 0},
      {"name": "sums", "type": "storage", "buffer": 2}]})"));
  CHECK(plan["passes"][1]["shader"] == "0-main.wgsl");
  CHECK(plan["passes"][2]["bindings"][1] ==
        Json::parse(R"({"name": "p", "type": "uniform", "words": [7, 0, 0, 0]})"));
}

TEST_CASE("a refused call writes nothing, and a good one writes every file") {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("wgk-export-{}", std::random_device()());
  CHECK_THROWS_AS(export_plan(three_passes(), {}, folder), Error);
  CHECK_FALSE(std::filesystem::exists(folder));
  export_plan(three_passes(), request_for({1}), folder);
  for (const auto& file : exported_files(three_passes(), request_for({1}))) {
    CHECK(read_file(folder / file.first, 1 << 20) == file.second);
  }
  CHECK_THROWS_AS(export_plan(three_passes(), request_for({1}), folder / "plan.json"), Error);
  std::filesystem::remove_all(folder);
}

}  // namespace wgk::plan::test
