#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/json.hpp"

namespace wgk::cli {
namespace {

std::string json_text(const Value& value, int indent) {
  // File names need not be UTF-8.
  return to_json(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

void note(std::string_view message) {
  std::fflush(stdout);
  std::cerr << "wgk: " << message << '\n';
}

void print_json(const Value& value) { fmt::print("{}\n", json_text(value, 2)); }

std::string json_line(const Value& value) { return json_text(value, -1); }

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    fail(ErrorCode::invalid_file, "cannot write to standard output");
  }
}

std::string bytes_text(std::uint64_t bytes) {
  if (bytes < 1024) {
    return fmt::format("{} B", bytes);
  }
  auto amount = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGT";
  for (; amount >= 1024 && prefixes.size() > 1; prefixes.remove_prefix(1)) {
    amount /= 1024;
  }
  return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

struct Progress::Bar {
  indicators::ProgressBar bar{indicators::option::BarWidth{24},
                              indicators::option::Stream{std::cerr}};
};

Progress::Progress() : bar_(isatty(STDERR_FILENO) != 0 ? std::make_unique<Bar>() : nullptr) {}

Progress::~Progress() { clear(); }

void Progress::show(std::string_view label, std::size_t done, std::size_t total) {
  // A bar that completes would keep its line.
  if (done >= total) {
    return;
  }
  if (!bar_) {
    constexpr std::chrono::seconds between_lines(10);
    if (const auto now = std::chrono::steady_clock::now(); now - quiet_since_ > between_lines) {
      note(fmt::format("{}: {} of {} done", label, done, total));
      quiet_since_ = now;
    }
    return;
  }
  clear();
  bar_->bar.set_option(
      indicators::option::PostfixText{fmt::format("{}/{} {:.36}", done, total, label)});
  bar_->bar.set_progress(100 * done / total);
}

void Progress::show_bytes(std::string_view label, std::uint64_t done, std::uint64_t total) {
  constexpr unsigned mebibyte = 20;
  show(fmt::format("{}, in MiB", label), done >> mebibyte,
       std::max<std::uint64_t>(total >> mebibyte, 1));
}

void Progress::clear() {
  quiet_since_ = std::chrono::steady_clock::now();
  if (bar_) {
    std::cerr << "\r\033[K" << std::flush;
  }
}

}  // namespace wgk::cli
