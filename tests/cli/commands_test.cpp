#include "cli/program.hpp"
#include "package/digest.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

TEST_CASE("every command has help with examples") {
  const Workspace here;
  const doctest::String overview = here.output("--help");
  for (const std::string command : {"run", "explain", "list", "devices", "test", "bench", "tune",
                                    "pack", "verify", "pull", "export"}) {
    CHECK(overview == Contains(("\n  " + command + " ").c_str()));
    CHECK(here.output(command + " --help") == Contains(("Examples:\n  wgk " + command).c_str()));
  }
}

TEST_CASE("wrong usage exits with 2") {
  const Workspace here;
  for (const auto& [arguments, cause] :
       Files{{"", "Commands:"},
             {"explian", "did you mean \"explain\""},
             {"run", "OP is required"},
             {"run Softmax x.npy", "expected NAME=VALUE"},
             {"run Softmax x=1 x=2", "given twice"},
             {"run Softmax x=[1] --varaint a", "did you mean \"--variant\""},
             {"run Softmax x=[1] --limit maxBufferSize=big", "whole number"},
             {"test --seed 1", "--random"},
             {"bench Softmax x=[1] --preset model", "NAME=VALUE goes with one operator"}}) {
    CHECK(here.refusal(arguments, 2) == Contains(cause.c_str()));
  }
}

TEST_CASE("a misspelt name gets the nearest right one") {
  const Workspace here;
  for (const auto& [arguments, name] : Files{{"list Sofmax", "Softmax"},
                                             {"run Softmax x=[1] axsi=0", "axis"},
                                             {"run Softmax x=flaot16:[1]", "float16"},
                                             {"run ./scale x=1 -o Y=y.npy", "y"},
                                             {"run ./scale x=1 --variant quikc", "quick"},
                                             {"run ./scale x=1 --tunable ROUND=1", "ROUNDS"},
                                             {"devices --without subgroup", "subgroups"},
                                             {"devices --limit maxBuferSize=4", "maxBufferSize"},
                                             {"bench ./scale --preset modle", "model"}}) {
    CHECK(here.refusal(arguments) == Contains(("did you mean \"" + name + "\"").c_str()));
  }
}

TEST_CASE("output that cannot be written is a failure") {
  CHECK(Workspace().refusal("list ./scale >/dev/full") == Contains("cannot write"));
}

TEST_CASE("list shows the operators and their contracts") {
  const Workspace here;
  CHECK(here.output("list") == Contains("x, scale, b -> y, mean, invStdDev"));
  CHECK(here.output("list --kernels scale") == "Scale  x -> y  float32\n");
  CHECK(here.output("list ./scale") == Contains("ROUNDS  = 2000"));
}

TEST_CASE("explain gives the variant, why not the others, and the shader") {
  const Workspace here;
  const doctest::String text = here.output("explain ./scale x=random:float32:129 --wgsl");
  CHECK(text == Contains("Variant: slow\n"));
  CHECK(text == Contains("3x1x1 workgroups"));
  CHECK(text == Contains("`count % 2 == 0` is false, with count = 129"));
  CHECK(text == Contains("id.x >= 129u"));
  CHECK(here.output("explain ./scale x=[1,2] --variant quick --json") ==
        Contains("\"variant\": \"quick\",\n  \"chosenBy\": \"option\""));
}

TEST_CASE("a device's description stands in for it") {
  const Workspace here;
  const std::string explain = "explain ./scale x=random:float32:1025 --device device.json";
  here.run("devices --limit maxStorageBufferBindingSize=4096 --json >device.json");
  CHECK(here.refusal(explain) == Contains("maxStorageBufferBindingSize of 4096"));
  here.write("device.json",
             "\xEF\xBB\xBF{\"limits\":\r\n{\"maxStorageBufferBindingSize\": 4.096e3}}");
  CHECK(here.refusal(explain) == Contains("maxStorageBufferBindingSize of 4096"));
  for (const auto& [text, cause] :
       Files{{R"({"limits": {"maxBuferSize": 4}})", "did you mean \"maxBufferSize\""},
             {R"({"limits": {"maxBufferSize": 4.5}})", "maxBufferSize must be a whole number"},
             {R"({"name": null})", "name must be a JSON string"},
             {R"({"features": [1]})", "features must be a JSON array of strings"},
             {R"({"features": ["subgroup"]})", "did you mean \"subgroups\""},
             {R"({"deviceFormat": 2})", "deviceFormat is 2"}}) {
    here.write("device.json", text);
    CHECK(here.refusal(explain) == Contains(cause.c_str()));
  }
  here.write("device.json", "{}");
  CHECK(here.output("export ./scale x=[1] --device device.json -o call") == "call/plan.json\n");
}

TEST_CASE("test fails on a wrong variant, and when nothing ran") {
  const Workspace here;
  const Outcome all = here.wgk("test ./scale");
  CHECK(all.status == 1);
  CHECK(all.out == Contains("FAIL Scale triples [wrong]: y[0] is 7, wanted 6"));
  CHECK(all.out == Contains("1 passed, 1 failed, 0 skipped"));
  CHECK(here.output("test ./scale --filter doubles --json") == Contains("\"runs\": 2"));
  CHECK(here.output("test ./scale --variant slow -j 2") == Contains("2 passed, 0 failed"));
  CHECK(here.wgk("test ./scale --filter absent").status == 1);
}

TEST_CASE("pack does not write into a source") {
  const Workspace here;
  std::filesystem::rename(here / "scale", here / "test.Scale");
  here.write("test.Scale/README.md", "Mine.");
  CHECK(here.refusal("pack . test.Scale") == Contains("pack into another folder"));
  CHECK(here.read("test.Scale/README.md") == "Mine.");
}

TEST_CASE("pack replaces only what a packing wrote") {
  const Workspace here;
  here.write("out/test.Scale/README.md", "Mine.");
  CHECK(here.refusal("pack out ./scale") == Contains("README.md is not from an earlier packing"));
  CHECK(here.read("out/test.Scale/README.md") == "Mine.");
}

TEST_CASE("an unknown word skips a packed package's case, and is refused in a source") {
  const Workspace here;
  const std::string cases = R"({"cases": [
    {"name": "foreign", "inputs": {"x": {"shape": [4], "dist": "q4pair"}}},
    {"name": "plain", "inputs": {"x": {"shape": [4]}}}]})";
  here.run("pack out ./scale");
  const std::string folder = "out/test.Scale/build/webgpu/";
  here.edit(folder + "metadata.json", package::digest_of(here.read(folder + "bench.json")),
            package::digest_of(cases));
  here.write(folder + "bench.json", cases);
  const Contains reason("inputs.x: unknown kind of data \"q4pair\"");
  CHECK(here.output("verify out/test.Scale") == reason);
  for (const std::string& what :
       {std::string("out/test.Scale"), "./scale --cases " + folder + "bench.json"}) {
    const doctest::String report = here.output("bench --batch-ms 0.1 " + what);
    CHECK(report == reason);
    CHECK(report == Contains("1 timed, 0 failed, 1 skipped"));
  }
  here.run("pack again out/test.Scale");
  CHECK(here.output("verify again/test.Scale --json") == Contains("\"case\": \"foreign\""));

  here.write("scale/bench.json", cases);
  for (const std::string command : {"verify", "bench", "pack out"}) {
    CHECK(here.refusal(command + " ./scale") == reason);
  }
}

TEST_CASE("test points out a tunable that a source's own case misspells") {
  const Workspace here;
  here.edit("scale/test.json", "\"inputs\"", R"("tunables": {"ROUND": 1}, "inputs")");
  CHECK(here.wgk("test ./scale").err == Contains("did you mean \"ROUNDS\""));
}

TEST_CASE("a packed package verifies and runs, until a file changes") {
  const Workspace here;
  CHECK(here.output("verify scale") == Contains("no metadata.json"));
  CHECK(here.output("pack out ./scale") == "out/test.Scale\n");
  CHECK(here.output("verify out/test.Scale --json") == Contains("\"digestsChecked\": true"));
  CHECK(here.output("run out/test.Scale x=[4]") == "y: float32 [1]\n[8.0000]\n");
  here.edit("out/test.Scale/build/webgpu/scale.wgsl.jinja", "13u", "14u");
  CHECK(here.refusal("verify out/test.Scale") == Contains("scale.wgsl.jinja"));
  CHECK(here.refusal("run out/test.Scale x=[4]") == Contains("digest"));
}

}  // namespace
}  // namespace wgk::test
