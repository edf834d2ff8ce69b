#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <string>

#include "wgk/error.hpp"

namespace wgk::test {

/// Contents, by path.
using Files = std::map<std::string, std::string>;

/// A new folder, which goes with all it holds.
class TempFolder {
 public:
  explicit TempFolder(const Files& files = {})
      : path_(std::filesystem::temp_directory_path() /
              ("wgk-test-" + std::to_string(std::random_device()()))) {
    REQUIRE(std::filesystem::create_directory(path_));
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

}  // namespace wgk::test
