#include "gpu/wgpu_native/native_process.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <mutex>
#include <string>

namespace wgk::gpu::process {
namespace {

constexpr const char* runtime_variable = "XDG_RUNTIME_DIR";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Permissions do not tell: root may write to /proc, by them.
bool takes_files(const std::string& folder) {
  std::string path = folder + "/wgk-XXXXXX";
  const int file = folder.empty() ? -1 : mkstemp(path.data());
  if (file < 0) {
    return false;
  }
  unlink(path.c_str());
  close(file);
  return true;
}

// Mesa would make this folder itself, and fail if another process got there first.
bool prepare_default_folder() {
  const std::string folder = "/tmp/xdg-runtime-mesa-" + std::to_string(getuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && status.st_uid == getuid() && takes_files(folder);
}

}  // namespace

unsigned fork_count() {
  static unsigned count = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

void shield_children_from_exit_handlers() {
#ifdef __GLIBC__
  // Only `on_exit` tells the status. Its handler outlives `dlclose`, so this code must too.
  if (Dl_info self{}; dladdr(runtime_variable, &self) != 0) {
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  const auto end_child = [](int status, void* forks_then) {
    if (fork_count() != *std::unique_ptr<unsigned>(static_cast<unsigned*>(forks_then))) {
      std::cout.flush();
      std::clog.flush();
      std::wcout.flush();
      std::fflush(nullptr);
      _exit(status);
    }
  };
  on_exit(end_child, new unsigned(fork_count()));
#endif
}

// Lavapipe, where it was built without memfd, crashes if it cannot make a file there as it starts.
// The variable is the application's, so it is changed only if it must be, and then put back.
void with_runtime_folder(const std::function<void()>& start_drivers) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const bool was_set = std::getenv(runtime_variable) != nullptr;
  const std::string given = variable(runtime_variable);
  if (given.empty() ? prepare_default_folder() : takes_files(given)) {
    start_drivers();
    return;
  }
  for (const std::string& folder :
       {variable("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    if (takes_files(folder)) {
      setenv(runtime_variable, folder.c_str(), 1);
      break;
    }
  }
  start_drivers();
  was_set ? setenv(runtime_variable, given.c_str(), 1) : unsetenv(runtime_variable);
}

}  // namespace wgk::gpu::process
