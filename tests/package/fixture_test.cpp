#include "package/fixture.hpp"

#include <nlohmann/json.hpp>

namespace wgk::package {
namespace {

void complete(Json& owner) {
  if (owner.contains("variants")) {
    std::for_each(owner["variants"].begin(), owner["variants"].end(), complete);
    return;
  }
  owner.emplace("passes", Json::array({Json::object()}));
  for (Json& pass : owner["passes"]) {
    if (pass.contains("repeat")) {
      complete(pass);
    } else {
      pass = Json::parse(patched(
          R"({"shader": "main.wgsl", "bindings": ["x", "y"], "dispatch": {"x": 1}})", pass.dump()));
    }
  }
}

}  // namespace

std::string patched(std::string_view json, std::string_view patch) {
  Json result = Json::parse(json);
  result.merge_patch(Json::parse(patch));
  return result.dump(1);
}

std::string demo_manifest(std::string_view patch) {
  Json manifest = Json::parse(patched(R"({
    "name": "Demo",
    "inputs": {"x": {"dtype": "T"}},
    "outputs": {"y": {"dtype": "T", "shape": "shapes.x"}},
    "typeConstraints": {"T": ["float32", "float16"]},
    "variants": [{"id": "only"}]})",
                                      patch));
  complete(manifest);
  return manifest.dump(1);
}

Files demo_files() {
  return {{"manifest.json", demo_manifest()},
          {"main.wgsl", "first\n{% include \"part.jinja\" %}\nlast\n"},
          {"part.jinja", "{% if true %}\nmiddle\n{% endif %}\n"}};
}

std::string variant_ids(const Manifest& manifest) {
  std::string ids;
  for (const Variant& variant : manifest.variants) {
    ids += (ids.empty() ? "" : " ") + variant.id;
  }
  return ids;
}

TEST_CASE("the smallest package loads with its defaults") {
  const PackagePtr package = load_files(demo_files());
  package->verify();
  CHECK(package->id() == "ai.onnx.Demo");
  CHECK(variant_ids(package->manifest()) == "only");
  CHECK(package->shader_text("main.wgsl") == "first\n{% if true %}\nmiddle\n{% endif %}\nlast\n");
  CHECK_FALSE(package->cases(CaseFile::tests));
}

}  // namespace wgk::package
