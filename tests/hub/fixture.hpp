#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <wgk/hub.hpp>

#include "cli/program.hpp"
#include "core/files.hpp"
#include "hub/server.hpp"
#include "support.hpp"

namespace wgk::test {

inline const std::string repository = "webgpu-kernels/ai.onnx.LeakyRelu@v1";
inline const std::string first_commit(40, 'a');
inline const std::string second_commit(40, 'b');
// The five files of the package, and the revision's record.
inline constexpr std::size_t files_of_one_pull = 6;

inline std::string text_of(const std::filesystem::path& file) { return read_file(file, 1U << 25U); }

/// `wgk pack`'s output for the example operator.
inline const std::filesystem::path& packed() {
  static const Workspace folder;
  static std::once_flag once;
  std::call_once(once, [] { folder.run("pack . '" WGK_SOURCE_DIR "/examples/leaky_relu'"); });
  return folder.path();
}

/// The Hub's answer, if every revision of every organisation's repository were `commit`.
inline Response serve_packed(const Request& request, const std::string& commit = first_commit) {
  const std::string& path = request.path;
  const std::size_t resolve = path.find("/resolve/");
  const std::size_t name = path.rfind('/', resolve - 1) + 1;
  const std::filesystem::path file =
      packed() / path.substr(name, resolve - name) / path.substr(path.find("/build/webgpu/") + 1);
  if (!path.starts_with("/kernels/") || !std::filesystem::exists(file)) {
    return {.status = 404};
  }
  return {.body = text_of(file), .headers = "X-Repo-Commit: " + commit + "\r\n"};
}

inline doctest::String pull_failure(ErrorCode code, const std::string& name = repository) {
  return failure(code, [&] { hub::pull(name); });
}

/// Unsets the variables that bear on a pull, and puts them back in the end.
class CleanEnvironment {
 public:
  CleanEnvironment() {
    for (const char* name :
         {"HOME", "XDG_CACHE_HOME", "HF_ENDPOINT", "HF_HOME", "HF_HUB_CACHE",
          "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH",
          "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
          "HF_HUB_DOWNLOAD_TIMEOUT", "https_proxy", "no_proxy"}) {
      const char* value = std::getenv(name);
      saved_[name] = value == nullptr ? std::nullopt : std::optional<std::string>(value);
      unsetenv(name);
    }
  }
  CleanEnvironment(const CleanEnvironment&) = delete;
  CleanEnvironment& operator=(const CleanEnvironment&) = delete;
  ~CleanEnvironment() {
    for (const auto& [name, value] : saved_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

/// A loopback Hub and an empty cache, with the environment pointing at them and at nothing else.
struct Hub {
  Hub() {
    packed();
    setenv("HF_ENDPOINT", server.url().c_str(), 1);
    setenv("HF_HOME", home.path().c_str(), 1);
    setenv("no_proxy", "*", 1);
    setenv("HOME", home.path().c_str(), 1);
  }

  /// Changes the answers for paths that end in `ending`.
  void spoil(const std::string& ending, const std::function<void(Response&)>& change) {
    server.answer_with([=](const Request& request) {
      Response response = serve_packed(request);
      if (request.path.ends_with(ending)) {
        change(response);
      }
      return response;
    });
  }

  void move_branch() {
    server.answer_with([](const Request& request) { return serve_packed(request, second_commit); });
  }

  [[nodiscard]] std::size_t cached_files() const {
    std::size_t count = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home.path())) {
      count += entry.is_regular_file() ? 1 : 0;
    }
    return count;
  }

  CleanEnvironment environment;
  TempFolder home;
  Server server{[](const Request& request) { return serve_packed(request); }};
};

}  // namespace wgk::test
