#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "wgk/value.hpp"

namespace wgk::cli {

/// A line on standard error.
void note(std::string_view message);

void print_json(const Value& value);
std::string json_line(const Value& value);
/// Prints rows with their columns aligned on the left.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");
/// Throws if standard output could not be written.
void flush_output();

/// "1.5 MiB"
std::string bytes_text(std::uint64_t bytes);

/// A bar on standard error, which leaves nothing behind. If that is no terminal, a line after each
/// ten seconds without other output.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view label, std::size_t done, std::size_t total);
  void show_bytes(std::string_view label, std::uint64_t done, std::uint64_t total);
  /// Makes way for other output, until the next `show`.
  void clear();

 private:
  struct Bar;
  std::unique_ptr<Bar> bar_;
  std::chrono::steady_clock::time_point quiet_since_ = std::chrono::steady_clock::now();
};

}  // namespace wgk::cli
