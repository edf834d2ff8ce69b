#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/files.hpp"
#include "support.hpp"

namespace wgk::test {

struct Outcome {
  int status = 0;
  doctest::String out;
  doctest::String err;
};

/// A folder to run the program in. It holds a copy of the package tests/bench/scale, as `scale`.
class Workspace : public TempFolder {
 public:
  Workspace() { std::filesystem::copy(WGK_SOURCE_DIR "/tests/bench/scale", *this / "scale"); }

  /// `arguments` are as a user types them into a shell.
  [[nodiscard]] Outcome wgk(const std::string& arguments) const {
    const std::string command =
        "cd '" + path().string() + "' && set -f && '" WGK_PROGRAM "' >.out 2>.err " + arguments;
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    REQUIRE(WIFEXITED(status));
    return {WEXITSTATUS(status), read(".out").c_str(), read(".err").c_str()};
  }

  /// Standard output of a command that must succeed.
  [[nodiscard]] doctest::String output(const std::string& arguments) const {
    const Outcome outcome = wgk(arguments);
    CHECK_MESSAGE(outcome.status == 0, arguments, ": ", outcome.err, outcome.out);
    return outcome.out;
  }
  void run(const std::string& arguments) const { static_cast<void>(output(arguments)); }

  /// Standard error of a command that must fail with `status` and print no result.
  [[nodiscard]] doctest::String refusal(const std::string& arguments, int status = 1) const {
    const Outcome outcome = wgk(arguments);
    CHECK_MESSAGE(outcome.status == status, arguments);
    CHECK(outcome.out == "");
    return outcome.err;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return read_file(*this / name, 1U << 24U);
  }

  /// Replaces the first `from` in a file.
  void edit(const std::string& name, const std::string& from, const std::string& to) const {
    std::string text = read(name);
    REQUIRE(text.find(from) != std::string::npos);
    write(name, text.replace(text.find(from), from.size(), to));
  }
};

}  // namespace wgk::test
