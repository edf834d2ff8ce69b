#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "core/files.hpp"
#include "gpu/backend.hpp"
#include "toys.hpp"

namespace wgk::test {
namespace {

/// The status of a forked child that runs `action` and then calls `exit(7)`, or -1 if it is killed.
int status_of_child(const std::function<void()>& action) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    try {
      action();
    } catch (const Error&) {
      _exit(1);
    }
    std::exit(7);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

float eight(const Device& gpu) {
  return toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{7})}}}).at("y").read<float>()[0];
}

bool has_only_mesa() {
  return std::ranges::all_of(Device::adapters(), [](const DeviceInfo& adapter) {
    return adapter.driver.find("Mesa") != std::string::npos;
  });
}

}  // namespace

TEST_CASE("a forked child exits with its status, its buffered output and its own exit handlers") {
  const std::vector devices{new_device(), new_device(), new_device(), new_device()};
  for (const Device& gpu : devices) {
    CHECK(eight(gpu) == 8);
  }
  CHECK(status_of_child([] {}) == 7);

  const TempFolder folder;
  const bool child_may_open = has_only_mesa();
  CHECK(status_of_child([&] {
          static std::FILE* const file = std::fopen((folder / "out").c_str(), "w");
          std::atexit([] { std::fputs(" and done", file); });
          std::fprintf(file, "%g", child_may_open ? eight(new_device()) : 8);
        }) == 7);
  CHECK(read_file(folder / "out", 100) == "8 and done");
  CHECK(eight(devices[0]) == 8);
}

TEST_CASE(
    "a driver outside Mesa serves the process that started it, and is kept from its children") {
  if (!has_only_mesa()) {
    CHECK(status_of_child([] { new_device(); }) == 1);
    return;
  }
  // In a child, so that this process does not count as having started such a driver.
  CHECK(status_of_child([] {
          const int before = status_of_child([] { new_device(); });
          gpu::backend::protect_forked_children({.name = "H100", .driver = "NVIDIA"}, false);
          const int after = status_of_child([] { new_device(); });
          _exit(before == 7 && after == 1 && eight(new_device()) == 8 ? 0 : 2);
        }) == 0);
}

TEST_CASE("lavapipe starts without a usable XDG_RUNTIME_DIR, which is left as it was") {
  const TempFolder folder;
  for (const std::string& value : {(folder / "missing").string(), std::string("/proc")}) {
    CAPTURE(value);
    CHECK(status_of_child([&] {
            setenv("XDG_RUNTIME_DIR", value.c_str(), 1);
            const bool works = eight(new_device({.adapter = "llvmpipe"})) == 8;
            _exit(works && value == std::getenv("XDG_RUNTIME_DIR") ? 0 : 2);
          }) == 0);
  }
}

}  // namespace wgk::test
