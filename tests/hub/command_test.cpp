#include <future>

#include "hub/fixture.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

TEST_CASE_FIXTURE(Hub, "the commands take a repository") {
  const Workspace here;
  const std::string name = " someone/ai.onnx.LeakyRelu@main";
  const std::string trusted = name + " --trust-remote-code";
  CHECK(here.refusal("run" + name + " x=[1]") == Contains("--trust-remote-code"));
  CHECK(here.refusal("pull" + name) == Contains("--trust-remote-code"));
  CHECK(here.output("run" + trusted + " x=[-3] alpha=0.125") == Contains("-0.375"));
  CHECK(here.output("pull" + trusted) == Contains(("/" + first_commit + "\n").c_str()));
  move_branch();
  CHECK(here.output("pull --json" + trusted) == Contains(('"' + second_commit + '"').c_str()));
  server.stop();
  for (const std::string command : {"test", "verify", "list"}) {
    CHECK(here.output(command + trusted) == Contains("LeakyRelu"));
  }
}

TEST_CASE_FIXTURE(Hub, "a folder hides the repository of its name") {
  const Workspace here;
  std::filesystem::create_directory(here / "webgpu-kernels");
  std::filesystem::copy(WGK_SOURCE_DIR "/examples/leaky_relu", here / repository);
  CHECK(here.output("list " + repository) == Contains("LeakyRelu"));
  CHECK(server.take_requests().empty());
}

TEST_CASE_FIXTURE(Hub, "a file does not hide the repository of its name") {
  const Workspace here;
  here.write(repository, "");
  CHECK(here.output("list " + repository) == Contains("LeakyRelu"));
}

TEST_CASE_FIXTURE(Hub, "a pull outlasts a cut body, and says so apart from its result") {
  spoil("test.json", [cut = true](Response& r) mutable { r.cut_off = std::exchange(cut, false); });
  const Outcome outcome = Workspace().wgk("pull " + repository);
  CHECK(outcome.status == 0);
  CHECK(outcome.err == Contains("trying again in 1 s"));
  CHECK(outcome.out == (hub::pull(repository).folder.string() + "\n").c_str());
}

TEST_CASE_FIXTURE(Hub, "processes may pull at once") {
  const std::array<Workspace, 8> places;
  std::array<std::future<void>, places.size()> pulls;
  for (std::size_t i = 0; i < places.size(); ++i) {
    pulls[i] = std::async(std::launch::async, [&, i] { places[i].run("pull " + repository); });
  }
  for (std::future<void>& pull : pulls) {
    pull.get();
  }
  CHECK(cached_files() == files_of_one_pull);
  server.stop();
  CHECK(places[0].output("verify " + repository) == Contains("is sound"));
}

}  // namespace
}  // namespace wgk::test
