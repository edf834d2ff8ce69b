#include "cli/bench_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/setup.hpp"
#include "core/device_json.hpp"

namespace wgk::cli {
namespace {

using bench::Check;
using bench::Point;

/// Whether another choice is over 10% faster than the package's own.
bool is_beaten(const Measurement& it) {
  return it.winner && it.chosen.seconds > 1.1 * it.winner->seconds;
}

bool has_wrong(const Measurement& it) {
  return it.chosen.check == Check::wrong ||
         std::ranges::count(it.others, Check::wrong, &Point::check) > 0;
}

double gigabytes_per_second(std::uint64_t bytes, double seconds) {
  return static_cast<double>(bytes) / seconds / 1e9;
}

Value floor_value(const bench::Floor& floor) {
  return Value::Record{{"copyGigabytesPerSecond", floor.bytes_per_second / 1e9},
                       {"dispatchMicroseconds", floor.dispatch_seconds * 1e6}};
}

std::string floor_text(const bench::Floor& floor) {
  return fmt::format("copy {:.1f} GB/s, empty dispatch {:.2f} us", floor.bytes_per_second / 1e9,
                     floor.dispatch_seconds * 1e6);
}

}  // namespace

BenchReport::BenchReport(const bench::Rig& rig, bool json, std::size_t name_width)
    : floor_(rig.floor()),
      json_(json),
      name_width_(name_width),
      is_software_(rig.device().info().is_software) {
  if (json_) {
    fmt::print("{{\"benchFormat\":1,\n\"device\":{},\n\"floor\":{},\n\"cases\":[\n",
               json_line(device_value(rig.device().info())), json_line(floor_value(floor_)));
  } else {
    fmt::print("{}\nFloor: {} (copying {})\n", device_title(rig.device().info()),
               floor_text(floor_), bytes_text(rig.copy_bytes()));
  }
}

void BenchReport::begin_operator(const std::string& name) {
  op_ = name;
  if (!json_) {
    fmt::print("\n{:<{}} {:>10} {:>8} {:>7} {:>10}  variant\n", name, name_width_, "time (us)",
               "GB/s", "/floor", "scratch");
  }
}

void BenchReport::add_ratio(const std::string& op, const std::string& preset, double ratio) {
  auto group = std::ranges::find_if(
      groups_, [&](const Group& it) { return it.op == op && it.preset == preset; });
  if (group == groups_.end()) {
    group = groups_.insert(group, {op, preset});
  }
  group->ratios.push_back(ratio);
}

void BenchReport::measured(const testing::Case& spec, const Measurement& measurement) {
  ++(has_wrong(measurement) ? failed_ : timed_);
  beaten_ += is_beaten(measurement) ? 1 : 0;
  if (measurement.chosen.check != Check::wrong) {
    const double ratio = measurement.chosen.seconds / floor_.seconds(measurement.bytes);
    add_ratio(op_, spec.preset, ratio);
    add_ratio("", spec.preset, ratio);
  }
  if (json_) {
    record_measurement(spec, measurement);
  } else {
    print_measurement(spec, measurement);
  }
  if (measurement.recent_floor.differs_from(floor_) && drifted_++ == 0) {
    note(fmt::format("warning: the floor is now {}: {}", floor_text(measurement.recent_floor),
                     is_software_ ? "the host's load has changed"
                                  : "the GPU's clock has changed, or another program is using it"));
  }
}

Value::Record BenchReport::case_record(const testing::Case& spec, const char* status) const {
  return {{"operator", op_}, {"name", spec.name}, {"preset", spec.preset}, {"status", status}};
}

void BenchReport::print_record(const Value::Record& record) const {
  fmt::print("{}{}\n", timed_ + failed_ + skipped_ > 1 ? ',' : ' ', json_line(record));
}

void BenchReport::record_measurement(const testing::Case& spec,
                                     const Measurement& measurement) const {
  const double seconds = measurement.chosen.seconds;
  const double floor = floor_.seconds(measurement.bytes);
  Value::Record inputs;
  for (const auto& [name, input] : spec.inputs) {
    inputs.emplace_back(name, Value::Record{{"dtype", std::string(to_string(input.type.dtype))},
                                            {"shape", input.type.shape}});
  }
  Value::List others;
  for (const Point& point : measurement.others) {
    others.emplace_back(point_record(point));
  }
  Value::List passes;
  for (const api::PassTime& pass : measurement.passes) {
    passes.emplace_back(Value::Record{{"name", pass.name}, {"microseconds", pass.seconds * 1e6}});
  }
  Value::Record record = case_record(spec, has_wrong(measurement) ? "failed" : "timed");
  std::ranges::copy(point_record(measurement.chosen), std::back_inserter(record));
  record.insert(record.end(),
                {{"inputs", inputs},
                 {"bytes", measurement.bytes},
                 {"gigabytesPerSecond", gigabytes_per_second(measurement.bytes, seconds)},
                 {"floorMicroseconds", floor * 1e6},
                 {"overFloor", seconds / floor},
                 {"floorMoved", measurement.recent_floor.differs_from(floor_)},
                 {"beaten", is_beaten(measurement)},
                 {"others", others},
                 {"passes", passes}});
  if (measurement.flops) {
    record.emplace_back("flops", *measurement.flops);
    record.emplace_back("gigaflopsPerSecond", *measurement.flops / seconds / 1e9);
  }
  print_record(record);
}

void BenchReport::print_point(std::string_view name, const Point& point,
                              const Measurement& measurement, std::string_view remark) const {
  if (point.seconds == bench::never) {
    fmt::print("{:<{}} {:>38}  {}: {}\n", name, name_width_, "did not run", choice_text(point),
               std::string_view(point.fault).substr(0, point.fault.find('\n')));
    return;
  }
  const std::uint64_t bytes = measurement.bytes;
  const std::string rate =
      measurement.flops ? fmt::format("  {:.5g} GFLOP/s", *measurement.flops / point.seconds / 1e9)
                        : "";
  fmt::print("{:<{}} {:>10.2f} {:>8.1f} {:>7.2f} {:>10}  {}{}{}{}\n", name, name_width_,
             point.seconds * 1e6, gigabytes_per_second(bytes, point.seconds),
             point.seconds / floor_.seconds(bytes), bytes_text(point.scratch_bytes),
             choice_text(point), rate, remark,
             point.check == Check::wrong ? "  WRONG: " + point.fault : "");
}

void BenchReport::print_measurement(const testing::Case& spec,
                                    const Measurement& measurement) const {
  std::string remark = measurement.chosen.check == Check::unchecked ? "  (unchecked)" : "";
  remark += measurement.recent_floor.differs_from(floor_) ? "  (floor moved)" : "";
  print_point(spec.name, measurement.chosen, measurement, remark);
  for (const api::PassTime& pass : measurement.passes) {
    fmt::print("{:<{}} {:>10.2f} {:>27}  {}\n", "", name_width_, pass.seconds * 1e6, "pass",
               pass.name);
  }
  for (const Point& point : measurement.others) {
    const bool flagged =
        is_beaten(measurement) && choice_text(point) == choice_text(*measurement.winner);
    print_point("", point, measurement,
                flagged
                    ? fmt::format("  FASTER, {:.2f}x", measurement.chosen.seconds / point.seconds)
                    : "");
  }
}

void BenchReport::not_timed(const testing::Case& spec, const char* status,
                            const std::string& message) const {
  if (json_) {
    Value::Record record = case_record(spec, status);
    record.emplace_back("reason", message);
    print_record(record);
  } else {
    fmt::print("{:<{}} {}: {}\n", spec.name, name_width_, status, message);
  }
}

void BenchReport::skipped(const testing::Case& spec, const std::string& reason) {
  ++skipped_;
  not_timed(spec, "skipped", reason);
}

void BenchReport::failed(const testing::Case& spec, const std::string& message) {
  ++failed_;
  not_timed(spec, "failed", message);
}

void BenchReport::print_summary(const std::vector<Group>& groups) const {
  std::vector<std::vector<std::string>> rows{{"Geometric mean", "preset", "cases", "/floor"}};
  const bool one_operator = std::ranges::all_of(
      groups, [&](const Group& group) { return group.op.empty() || group.op == groups[0].op; });
  for (const Group& group : groups) {
    if (!group.op.empty() || !one_operator) {
      rows.push_back({group.op.empty() ? "All" : group.op, group.preset,
                      fmt::to_string(group.ratios.size()),
                      fmt::format("{:.3f}", bench::geometric_mean(group.ratios))});
    }
  }
  fmt::print("\n");
  if (timed_ > 1) {
    print_table(rows);
  }
  if (beaten_ > 0) {
    fmt::print("Cases where another choice is over 10% faster: {}\n", beaten_);
  }
  fmt::print("{} timed, {} failed, {} skipped\n", timed_, failed_, skipped_);
}

Status BenchReport::finish() const {
  std::vector<Group> groups = groups_;
  std::ranges::stable_partition(groups, [](const Group& group) { return !group.op.empty(); });
  if (json_) {
    Value::List means;
    for (const Group& group : groups) {
      means.emplace_back(Value::Record{{"operator", group.op.empty() ? Value() : Value(group.op)},
                                       {"preset", group.preset},
                                       {"cases", group.ratios.size()},
                                       {"overFloor", bench::geometric_mean(group.ratios)}});
    }
    fmt::print("],\n\"means\":{}}}\n", json_line(means));
  } else {
    print_summary(groups);
  }
  if (drifted_ > 1) {
    note(fmt::format("warning: the floor had moved for {} of the cases", drifted_));
  }
  return failed_ == 0 ? Status::success : Status::failure;
}

}  // namespace wgk::cli
