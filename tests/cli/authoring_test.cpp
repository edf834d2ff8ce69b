#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/program.hpp"
#include "core/json.hpp"
#include "wgk/version.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

TEST_CASE("the header and the program agree on the version") {
  const std::string version =
      fmt::format("{}.{}.{}", WGK_VERSION_MAJOR, WGK_VERSION_MINOR, WGK_VERSION_PATCH);
  CHECK(version == WGK_VERSION_STRING);
  CHECK(Workspace().output("--version") == ("wgk " + version + "\n").c_str());
}

TEST_CASE("a new package passes its tests, as a source and packed, with no warning") {
  const Workspace here;
  CHECK(here.output("new ops/org.mine.Twice/") == Contains("org.mine.Twice/manifest.json\n"));
  CHECK(here.output("test ops/org.mine.Twice") == Contains("8 passed, 0 failed, 0 skipped"));
  const Outcome packed = here.wgk("pack out ops/org.mine.Twice");
  CHECK(packed.out == "out/org.mine.Twice\n");
  CHECK(packed.err == "");
  CHECK(here.output("test out/org.mine.Twice --default-limits --without subgroups,shader-f16") ==
        Contains("8 passed"));
}

TEST_CASE("new writes nothing over a file, or under a bad name") {
  const Workspace here;
  here.write("Mine/test.json", "Mine.");
  CHECK(here.refusal("new Mine") == Contains("not empty"));
  CHECK(here.read("Mine/test.json") == "Mine.");
  CHECK_FALSE(exists(here / "Mine/manifest.json"));
  here.write("File", "");
  CHECK(here.refusal("new File") == Contains("cannot make a package in File"));
  for (const std::string name : {"my-op", "1st", "a..b"}) {
    CHECK(here.refusal("new " + name) == Contains("cannot name an operator"));
    CHECK_FALSE(exists(here / name));
  }
}

TEST_CASE("test, verify and pack warn of a misspelt name, and go on") {
  const Workspace here;
  here.run("new Op");
  here.edit("Op/kernel.wgsl.jinja", "@compute", "// {{ cuont }}\n@compute");
  for (const std::string command : {"test --filter float32_1", "verify", "pack out"}) {
    const Outcome outcome = here.wgk(command + " ./Op");
    CHECK(outcome.status == 0);
    CHECK(outcome.err ==
          Contains(R"(Op/kernel.wgsl.jinja:9: nothing defines "cuont"; did you mean "count"?)"));
  }
}

TEST_CASE("bench gives FLOP/s only where the manifest states its work") {
  const Workspace here;
  const std::string bench = "bench ./scale x=random:float32:64 --batch-ms 0.1";
  CHECK(here.output(bench) != Contains("FLOP"));
  here.edit("scale/manifest.json", R"x("numel(shapes.x)")x",
            R"x("numel(shapes.x)", "flops": "3 * count")x");
  CHECK(here.output(bench) == Contains(" GFLOP/s"));
  const Json timed = parse_json(here.output(bench + " --json").c_str(), "", {}).at("cases").at(0);
  CHECK(timed.at("flops") == 192);
  CHECK(timed.at("gigaflopsPerSecond").get<double>() * timed.at("microseconds").get<double>() ==
        doctest::Approx(0.192));
  here.edit("scale/manifest.json", "3 * count", "'many'");
  CHECK(here.wgk(bench).out == Contains("derive.flops: expected a number"));
}

TEST_CASE("random requests leave out an operator with nothing to go by") {
  const Workspace here;
  here.run("new Op");
  std::filesystem::remove(here / "scale/test.json");
  const Outcome outcome = here.wgk("test ./scale ./Op --random 8");
  CHECK(outcome.err == Contains("test.Scale is left out"));
  CHECK(outcome.out == Contains("8 passed"));
  CHECK(here.wgk("test ./scale --random 8").status == 1);
}

TEST_CASE("by family, a sibling runs its own cases and a few of the shared ones") {
  const Workspace here;
  here.run("new Op");
  std::filesystem::rename(here / "Op/manifest.json", here / "Op/shared.json");
  here.write("Op/family.json", R"({"familyFormat": 1, "manifest": ["shared.json"],
    "tests": ["test.json"], "operators": {"First": {}, "Second": {"tests": [{"cases": [{"name": "own",
      "inputs": {"x": {"shape": [], "data": {"kind": "constant", "value": 1}}},
      "outputs": {"y": {"data": {"kind": "constant", "value": 2}}}}]}]}}})");
  CHECK(here.output("test ./Op") == Contains("Second: 9 of 9 cases right, in 9 runs\n"));
  const doctest::String report = here.output("test ./Op --by-family");
  CHECK(report == Contains("First: 8 of 8 cases right, in 8 runs\n"));
  CHECK(report == Contains("Second: 5 of 5 cases right, in 5 runs; 4 left to its siblings\n"));
  here.edit("Op/family.json", R"("value": 2)", R"("value": 3)");
  CHECK(here.wgk("test ./Op --by-family").out == Contains("FAIL Second own"));
}

}  // namespace
}  // namespace wgk::test
