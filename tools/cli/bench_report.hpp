#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/search.hpp"
#include "cli/options.hpp"

namespace wgk::cli {

struct Measurement {
  std::uint64_t bytes = 0;
  std::optional<double> flops;
  bench::Point chosen;
  std::vector<bench::Point> others;  ///< The fastest first.
  std::optional<bench::Point> winner;
  std::vector<api::PassTime> passes;
  bench::Floor recent_floor;
};

/// Prints a line as each case ends, in JSON too, so that a run cut short loses nothing.
class BenchReport {
 public:
  BenchReport(const bench::Rig& rig, bool json, std::size_t name_width);

  void begin_operator(const std::string& name);
  void measured(const testing::Case& spec, const Measurement& measurement);
  void skipped(const testing::Case& spec, const std::string& reason);
  void failed(const testing::Case& spec, const std::string& message);
  /// Fails if a case was refused or wrong.
  [[nodiscard]] Status finish() const;

 private:
  struct Group {
    std::string op;  ///< Empty for all.
    std::string preset;
    std::vector<double> ratios;
  };

  [[nodiscard]] Value::Record case_record(const testing::Case& spec, const char* status) const;
  void print_record(const Value::Record& record) const;
  void record_measurement(const testing::Case& spec, const Measurement& measurement) const;
  void print_measurement(const testing::Case& spec, const Measurement& measurement) const;
  void print_point(std::string_view name, const bench::Point& point, const Measurement& measurement,
                   std::string_view remark) const;
  void not_timed(const testing::Case& spec, const char* status, const std::string& message) const;
  void add_ratio(const std::string& op, const std::string& preset, double ratio);
  void print_summary(const std::vector<Group>& groups) const;

  bench::Floor floor_;
  bool json_;
  std::size_t name_width_;
  bool is_software_;
  std::string op_;
  std::vector<Group> groups_;
  std::size_t timed_ = 0;
  std::size_t failed_ = 0;
  std::size_t skipped_ = 0;
  std::size_t beaten_ = 0;
  std::size_t drifted_ = 0;
};

}  // namespace wgk::cli
