#pragma once

#include <doctest/doctest.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

#include "wgk/error.hpp"

namespace wgk::test {

#ifdef __SANITIZE_ADDRESS__
// That build is unoptimised too. The ordinary build holds the real limit.
inline constexpr int sanitizer_slowdown = 100;
#else
inline constexpr int sanitizer_slowdown = 1;
#endif

/// Contents, by path.
using Files = std::map<std::string, std::string>;

/// A new folder, which goes with all it holds.
class TempFolder {
 public:
  explicit TempFolder(const Files& files = {})
      : path_(std::filesystem::temp_directory_path() /
              ("wgk-test-" + std::to_string(std::random_device()()))) {
    if (!std::filesystem::create_directory(path_)) {
      throw std::runtime_error(path_.string() + " exists");
    }
    for (const auto& [name, contents] : files) {
      write(name, contents);
    }
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  void write(const std::filesystem::path& name, const std::string& contents) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << contents;
  }

 private:
  std::filesystem::path path_;
};

/// The message of the error that `action` must throw.
inline doctest::String failure(ErrorCode code, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    CHECK_MESSAGE(error.code() == code, std::string(error.what()));
    return error.what();
  }
  return "no error";
}

/// The same for input past a limit, which must be refused within a second. It counts processor
/// time, which other programs on the machine do not add to.
inline doctest::String quick_refusal(const std::function<void()>& action) {
  const std::clock_t start = std::clock();
  doctest::String message = failure(ErrorCode::limit_exceeded, action);
  CHECK_MESSAGE(std::clock() - start < sanitizer_slowdown * CLOCKS_PER_SEC, message);
  return message;
}

inline std::string repeat(std::string_view text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) {
    result += text;
  }
  return result;
}

}  // namespace wgk::test
