#include <cmath>
#include <future>
#include <nlohmann/json.hpp>

#include "cli/program.hpp"
#include "core/json.hpp"

namespace wgk::test {
namespace {

using doctest::Approx;
using doctest::Contains;

Json json_of(const doctest::String& text) {
  return parse_json(text.c_str(), "the output", ErrorCode::invalid_file);
}

TEST_CASE("bench relates each time to the floor, and reports a case a line") {
  const Workspace here;
  here.write("cases.json", R"({"cases": [
    {"name": "a", "inputs": {"x": {"dtype": "float32", "shape": [8, 512]}}},
    {"name": "b", "inputs": {"x": {"dtype": "float16", "shape": [2, 8]}}},
    {"name": "huge", "inputs": {"x": {"dtype": "float32", "shape": [1000000, 1000000]}}}]})");
  const doctest::String text = here.output("bench ArgMin --cases cases.json --batch-ms 1 --json");
  CHECK(text == Contains("}\n,{\"operator\":\"ArgMin\",\"name\":\"b\""));
  const Json report = json_of(text);
  const Json& first = report["cases"][0];
  constexpr double bytes = (8 * 512 * 4) + (512 * 4);
  CHECK(first["bytes"] == bytes);
  CHECK(first["check"] == "right");
  const double floor =
      std::max(bytes / report["floor"]["copyGigabytesPerSecond"].get<double>() / 1000,
               report["floor"]["dispatchMicroseconds"].get<double>());
  const double ratio = first["microseconds"].get<double>() / floor;
  CHECK(first["overFloor"].get<double>() == Approx(ratio));
  CHECK(report["cases"][2]["status"] == "skipped");
  CHECK(report["means"][0]["overFloor"].get<double>() ==
        Approx(std::sqrt(ratio * report["cases"][1]["overFloor"].get<double>())));
}

TEST_CASE("bench fails on a wrong output, unless it is told not to check") {
  const Workspace here;
  const std::string bench = "bench ./scale --cases scale/test.json --variant wrong --batch-ms 1";
  const Outcome checked = here.wgk(bench);
  CHECK(checked.status == 1);
  CHECK(checked.out == Contains("WRONG: y[0] is 7"));
  CHECK(checked.out == Contains("skipped: wrong does not accept it"));
  CHECK(here.output(bench + " --no-check") == Contains("wrong  (unchecked)"));
}

TEST_CASE("bench flags a faster variant, and sweeps tunables") {
  const Workspace here;
  const doctest::String variants = here.output("bench ./scale --preset model --variants --passes");
  CHECK(variants == Contains("quick  FASTER"));
  CHECK(variants == Contains("pass  scale"));
  CHECK(variants == Contains("1 timed, 0 failed"));
  const doctest::String sweep = here.output("bench ./scale --filter odd --tunable ROUNDS=9,many");
  CHECK(sweep == Contains("slow ROUNDS=9  FASTER"));
  CHECK(sweep == Contains("did not run  ROUNDS=\"many\""));
}

TEST_CASE("a profile from tune is followed, until its package changes") {
  const Workspace here;
  const std::string call = " ./scale x=random:float32:4095 factor=3 ";
  CHECK(here.output("tune" + call + "-o p.json") == Contains("-> slow ROUNDS=50"));
  const std::string explain = "explain" + call + "--profile p.json";
  CHECK(here.output(explain) ==
        Contains("Variant: slow, from the profile p.json\nTunable: ROUNDS=50\n"));
  CHECK(here.output("bench" + call + "--profile p.json") == Contains("slow ROUNDS=50"));

  here.edit("scale/scale.wgsl.jinja", "A xorshift", "This xorshift");
  const Outcome stale = here.wgk(explain);
  CHECK(stale.status == 0);
  CHECK(stale.err == Contains("not applied: p.json: it is stale: test.Scale has changed"));
  CHECK(stale.out == Contains("Variant: slow, the package's choice"));
}

TEST_CASE("tune does not take another order of summation for a wrong result") {
  const Outcome outcome = Workspace().wgk(
      "tune MatMul a=random:float32:16x256 b=random:float32:256x128 --batch-ms 0.1");
  CHECK(outcome.status == 0);
  CHECK(outcome.err != Contains("left out"));
}

TEST_CASE("runs of tune that share a profile keep each other's entries") {
  const Workspace here;
  std::vector<std::future<int>> runs;
  for (const char* factor : {"2", "3", "4"}) {
    runs.push_back(std::async(std::launch::async, [&here, factor] {
      const std::string call =
          std::string("tune ./scale x=[1,2,3] --batch-ms 0.1 factor=") + factor;
      return Workspace().wgk(call + " -o " + (here / "p.json").string()).status;
    }));
  }
  for (std::future<int>& run : runs) {
    CHECK(run.get() == 0);
  }
  CHECK(json_of(here.read("p.json"))["operators"]["test.Scale"]["entries"].size() == 3);
}

TEST_CASE("tune overwrites nothing but a profile for its device") {
  const Workspace here;
  here.write("notes.json", "{}");
  CHECK(here.refusal("tune ./scale -o notes.json") == Contains("it is not a profile"));
  CHECK(here.read("notes.json") == "{}");
  CHECK(here.refusal("tune ./scale -o missing/p.json") == Contains("cannot write missing/p.json"));
}

}  // namespace
}  // namespace wgk::test
