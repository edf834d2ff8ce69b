#include "package/undefined_names.hpp"

#include <fmt/ranges.h>

#include "package/catalog.hpp"
#include "support.hpp"

namespace wgk::package {
namespace {

using doctest::Contains;

constexpr const char* manifest = R"json({
  "name": "Op", "inputs": {"x": {"dtype": "T"}}, "typeConstraints": {"T": ["float32"]},
  "outputs": {"out": {"dtype": "T"}}, "attributes": {"alpha": {}},
  "tunables": {"THREADS": {"default": 1}}, "derive": {"width": 1},
  "variants": [{"id": "v", "derive": {"tile": 2}, "passes": [
    {"shader": "a.wgsl.jinja", "derive": {"stage": 3}, "bindings": ["x"], "dispatch": {"x": 1}}]}]})json";

doctest::String warnings(const Package& package) {
  return fmt::format("{}", fmt::join(undefined_names(package), "\n")).c_str();
}

doctest::String warnings(const std::string& text) {
  return warnings(*load_files({{"manifest.json", manifest}, {"a.wgsl.jinja", text}}));
}

TEST_CASE("a name that nothing defines is found, wherever it is read") {
  CHECK(warnings("\n{{ widht }}{{ widht }}") ==
        R"(a.wgsl.jinja:2: nothing defines "widht"; did you mean "width"?)");
  for (const auto& [text, ending] : test::Files{
           {"{% if false %}{{ absent }}{% endif %}", R"("absent")"},
           {"{% macro m(size) %}{{ sise }}{% endmacro %}", R"("sise"; did you mean "size"?)"},
           {"{{ ceilDvi(1, 2) }}", R"(did you mean "ceilDiv"?)"},
           {"{{ attrs.alhpa }}", R"("attrs.alhpa"; did you mean "alpha"?)"},
           {"{{ tunables.THREDS + 1 }}", R"(did you mean "THREADS"?)"},
           {"{{ shapes.y[0] }}", R"("shapes.y")"},
           {"{{ maybe | default(absent) }}", R"("absent")"}}) {
    CHECK(warnings(text) == Contains(ending.c_str()));
  }
}

TEST_CASE("a name that is defined, or allowed not to be, draws no warning") {
  for (const char* text :
       {"{{ width + tile + stage + derive.tile }}{{ T }}{{ env.wgsl }}{{ attrs.alpha }}",
        "{% if maybe is defined %}{{ maybe }}{% endif %}{{ other | default(1) }}",
        "{% if attrs.beta is not undefined %}{{ attrs.beta }}{% endif %}",
        "{% macro m() %}{{ row }}{{ caller() }}{% endmacro %}{% for row in range(2) %}{% endfor %}",
        "{% set a, b = [1, 2] %}{% set n = namespace(c=a) %}{{ n.c + b }}{{ attrs.items() }}",
        "{% macro m(shapes) %}{{ shapes.own }}{{ varargs }}{% endmacro %}{{ m(true) }}"}) {
    CHECK(warnings(text) == "");
  }
}

TEST_CASE("in a family, a branch for another operator draws a warning only if it looks misspelt") {
  const test::TempFolder folder(
      {{"f/shared.json", manifest},
       {"f/family.json",
        R"({"familyFormat": 1, "manifest": ["shared.json"], "operators": {"A": {}}})"},
       {"f/a.wgsl.jinja", "{% if foreign %}{{ shapes.b }}{{ widht }}{% endif %}{{ absent }}"}});
  const std::vector<std::string> found = undefined_names(*load_folder(folder / "f"));
  REQUIRE(found.size() == 2);
  CHECK(found[0].ends_with(R"("absent")"));
  CHECK(found[1].ends_with(R"(did you mean "width"?)"));
}

TEST_CASE("no built-in operator draws a warning" * doctest::test_suite("catalog")) {
  const Catalog catalog = Catalog::builtin();
  for (const std::string& name : catalog.names()) {
    CHECK_MESSAGE(warnings(*catalog.get(name)) == "", name);
  }
}

}  // namespace
}  // namespace wgk::package
