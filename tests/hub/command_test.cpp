#include <sys/wait.h>

#include "hub/fixture.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

/// What a shell script prints, and its status. `$wgk` is the program.
doctest::String shell(const std::string& script) {
  const TempFolder folder;
  const std::string file = (folder / "printed").string();
  const int status =
      std::system(("wgk='" WGK_PROGRAM "'; (" + script + ") >'" + file + "' 2>&1").c_str());
  return text_of(file) + "status " + std::to_string(WEXITSTATUS(status));
}

TEST_CASE_FIXTURE(Hub, "the commands take a repository") {
  const std::string name = " someone/ai.onnx.LeakyRelu@main";
  const std::string trusted = name + " --trust-remote-code";
  CHECK(shell("$wgk run" + name + " x=[1]") == Contains("--trust-remote-code"));
  CHECK(shell("$wgk pull" + name) == Contains("status 1"));
  CHECK(shell("$wgk run" + trusted + " x=[-3] alpha=0.125") == Contains("-0.375"));
  CHECK(shell("$wgk pull" + trusted) == Contains(("/" + first_commit + "\nstatus 0").c_str()));
  move_branch();
  CHECK(shell("$wgk pull --json" + trusted) == Contains(('"' + second_commit + '"').c_str()));
  server.stop();
  for (const std::string command : {"test", "verify", "list"}) {
    CHECK(shell(("$wgk " + command).append(trusted)) == Contains("status 0"));
  }
}

TEST_CASE_FIXTURE(Hub, "processes may pull at once") {
  CHECK(shell("seq 8 | xargs -P 8 -I N \"$wgk\" pull " + repository) == Contains("status 0"));
  CHECK(cached_files() == files_of_one_pull);
  server.stop();
  CHECK(shell("$wgk verify " + repository) == Contains("is sound"));
}

}  // namespace
}  // namespace wgk::test
