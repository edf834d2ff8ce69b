#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/rig.hpp"

namespace wgk::bench {

using TunableSpace = std::map<std::string, std::vector<Value>, std::less<>>;

enum class Check { unchecked, right, wrong };

/// One way to run a job, and how it fared.
struct Point {
  std::string variant;  ///< The one that ran, forced or not.
  Values tunables;      ///< Those set beyond the case's own.
  double seconds = never;
  std::uint64_t scratch_bytes = 0;
  std::size_t dispatches = 0;
  Check check = Check::unchecked;
  std::string fault;  ///< The mismatch if it is wrong, or else why it could not run.

  [[nodiscard]] api::Choice choice() const { return {variant, tunables}; }
};

/// Times one job in many ways. Reading and checking an output costs far more than timing it, so
/// only the baseline and the winner are checked.
class Search {
 public:
  /// Times and checks the baseline. Throws if it cannot run.
  Search(Rig& rig, Workload& workload, const api::Choice& baseline);

  /// The baseline first, then the others in the order tried. No two that ran share a plan.
  [[nodiscard]] const std::deque<Point>& points() const { return points_; }
  [[nodiscard]] const Point& baseline() const { return points_.front(); }
  [[nodiscard]] const PreparedCall& baseline_call() const { return *baseline_call_; }

  /// Tries the cross product of `space`, on the baseline's choice or on every accepting variant.
  void sweep(const TunableSpace& space, bool every_variant);
  /// Changes one tunable at a time from `start`, for as long as that gains.
  void descend(const Point& start, const TunableSpace& space);

  /// The fastest point that is not wrong, if it beats the baseline. It is timed again, so that a
  /// lucky first time does not stand.
  const Point* winner();

 private:
  /// A plan that was timed before is not timed again. A refused choice takes `never`.
  const Point& visit(const api::Choice& choice);
  PreparedCall time_and_check(Point& point);
  [[nodiscard]] double best_seconds() const;

  Rig& rig_;
  Workload& workload_;
  api::Choice base_;
  std::deque<Point> points_;
  std::map<std::string, const Point*> by_plan_;
  std::optional<PreparedCall> baseline_call_;
};

}  // namespace wgk::bench
