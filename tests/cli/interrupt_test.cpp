#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "cli/program.hpp"

namespace wgk::test {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t count_files(const fs::path& folder, std::string_view start) {
  return std::ranges::count_if(fs::recursive_directory_iterator(folder), [&](const auto& entry) {
    std::error_code renamed;
    return entry.is_regular_file(renamed) && entry.path().filename().string().starts_with(start);
  });
}

/// Packs every operator, which stages files for long enough to be interrupted. The child process
/// calls `prepare` first.
pid_t start_packing(const TempFolder& out, const std::function<void()>& prepare) {
  const pid_t child = fork();
  if (child == 0) {
    prepare();
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    execl(WGK_PROGRAM, "wgk", "pack", out.path().c_str(), nullptr);
    _exit(127);
  }
  return child;
}

/// The status of a packing that gets `signal` once it has staged a file.
int interrupt_packing(const TempFolder& out, int signal, void (*disposition)(int)) {
  const pid_t child = start_packing(out, [&] { std::signal(signal, disposition); });
  int status = 0;
  while (count_files(out.path(), ".wgk-") == 0) {
    REQUIRE(waitpid(child, &status, WNOHANG) == 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  kill(child, signal);
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("an interrupt leaves no file behind, and ends the program as it would any other") {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const TempFolder out;
    const int status = interrupt_packing(out, signal, SIG_DFL);
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == signal));
    CHECK(count_files(out.path(), "") == 0);
  }
}

TEST_CASE("a signal that the caller ignores stays ignored") {
  const TempFolder out;
  CHECK(interrupt_packing(out, SIGHUP, SIG_IGN) == 0);
  CHECK(fs::exists(out / "ai.onnx.Softmax/README.md"));
}

TEST_CASE("a limit on the size of files fails the command, and leaves no file behind") {
  const TempFolder out;
  const pid_t child = start_packing(out, [] {
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
  });
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 1));
  CHECK(count_files(out.path(), "") == 0);
}

}  // namespace
}  // namespace wgk::test
