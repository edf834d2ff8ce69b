#include "cli/program.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

struct WithPackages : Workspace {
  WithPackages() {
    std::filesystem::copy(WGK_SOURCE_DIR "/tests/cli/packages", path(),
                          std::filesystem::copy_options::recursive);
  }
};

TEST_CASE_FIXTURE(WithPackages, "the public templates get bfloat16 and int64 right, packed too") {
  CHECK(output("test ./total") == Contains("5 passed, 0 failed, 0 skipped"));
  CHECK(wgk("pack out ./total").err == "");
  CHECK(read("out/test.Total/build/webgpu/total.wgsl.jinja").find("{% include") ==
        std::string::npos);
  CHECK(output("test out/test.Total --default-limits --without subgroups,shader-f16") ==
        Contains("5 passed, 0 failed, 0 skipped"));
}

TEST_CASE_FIXTURE(WithPackages, "only the public templates can be included") {
  edit("total/total.wgsl.jinja", "wgk/elements", "wgk/element");
  CHECK(refusal("verify total") == Contains(R"(did you mean "wgk/elements"?)"));
  edit("total/total.wgsl.jinja", "wgk/element", "wgk/../prelude");
  CHECK(refusal("verify total") == Contains("cannot read total/prelude"));
}

TEST_CASE_FIXTURE(WithPackages, "a package's own file comes before a public template") {
  write("total/wgk/elements", "// Mine.\n");
  CHECK(output("explain ./total x=[1] --wgsl") == Contains("// Mine."));

  const std::string explain = "explain old/doubling x=[1] --wgsl";
  edit("old/doubling/twice.wgsl.jinja", "fn", "{% include 'wgk/elements' %}\nfn");
  edit("old/doubling/twice.wgsl.jinja", "-> f32", "-> {{ value_type('float32') }}");
  CHECK(output(explain) == Contains("-> f32 {"));
  const auto defining = [](const std::string& type) {
    return "{% macro value_type(dtype) %}" + type + "{% endmacro %}";
  };
  write("old/lib/public/elements.wgsl.jinja", defining("Beside"));
  CHECK(output(explain) == Contains("-> Beside {"));
  write("old/doubling/wgk/elements", defining("Own"));
  CHECK(output(explain) == Contains("-> Own {"));
  edit("old/doubling/family.json", R"("accumulator")", R"("wgk/elements": "gone", "accumulator")");
  CHECK(refusal(explain) == Contains("cannot read"));
}

TEST_CASE_FIXTURE(WithPackages,
                  "a family in the layout of the last release packs, from its own lib") {
  const Outcome packed = wgk("pack out old/doubling");
  CHECK(packed.out == "out/ai.onnx.Doubling\n");
  CHECK(packed.err == "");
  CHECK(output("run out/ai.onnx.Doubling x=[4,5]") == Contains("[8.0000, 10.0000]"));
}

}  // namespace
}  // namespace wgk::test
