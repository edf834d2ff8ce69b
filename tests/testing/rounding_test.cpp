#include <nlohmann/json.hpp>

#include "package/catalog.hpp"
#include "support.hpp"
#include "testing/runner.hpp"

namespace wgk::testing {
namespace {

// Stands in for the built-in function, and rounds towards zero as AMD and Direct3D 12 do.
constexpr std::string_view truncating_pack = R"(
fn pack2x16float(pair: vec2<f32>) -> u32 {
  let finite = min(abs(pair), vec2(65504.0));
  let normal = (bitcast<vec2<u32>>(finite) - 0x38000000u) >> vec2(13u);
  let sizes = select(normal, vec2<u32>(finite * 16777216.0), finite < vec2(0.00006103515625));
  let halves = sizes | ((bitcast<vec2<u32>>(pair) >> vec2(16u)) & vec2(0x8000u));
  return halves.x | (halves.y << 16u);
}
)";

Report run_truncating(const char* name, bool trusts_the_driver) {
  const package::PackagePtr builtin = package::Catalog::builtin().get(name);
  Json manifest = builtin->manifest_json();
  manifest["derive"]["packsToNearest"] = trusts_the_driver;
  std::map<std::string, std::string> files{{"manifest.json", manifest.dump()}};
  for (const std::string& shader : builtin->shader_names()) {
    files[shader] = builtin->shader_text(shader) + std::string(truncating_pack);
  }
  const CaseFile cases = parse_cases(builtin->cases(package::CaseFile::tests).value(), name);
  return Runner({.device = {.quiet = true}, .coverage = Coverage::chosen, .filter = "half-"})
      .run(package::load_files(files), cases.cases);
}

TEST_CASE("float16 results do not depend on how pack2x16float rounds") {
  for (const char* name : {"ReduceSum", "LayerNormalization"}) {
    INFO(name);
    CHECK(run_truncating(name, true).failed > 0);
    const Report report = run_truncating(name, false);
    CHECK(report.passed > 0);
    CHECK(report.failed == 0);
  }
}

}  // namespace
}  // namespace wgk::testing
