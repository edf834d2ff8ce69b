#include "bench/tuner.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace wgk::bench {
namespace {

constexpr std::size_t rivals_to_tune = 2;
constexpr int duels = 3;
constexpr double least_gain = 1.03;

std::vector<const Point*> fastest_rivals(const Search& search) {
  std::vector<const Point*> rivals;
  for (const Point& point : search.points()) {
    if (&point != &search.baseline() && point.fault.empty()) {
      rivals.push_back(&point);
    }
  }
  std::ranges::sort(rivals, {}, &Point::seconds);
  rivals.resize(std::min(rivals.size(), rivals_to_tune));
  return rivals;
}

/// Times the two in turn, so that a drifting clock cannot favour either. The rival wins if its
/// worst time beats the baseline's best.
bool wins_duels(Rig& rig, const PreparedCall& rival, const PreparedCall& baseline) {
  double rival_worst = 0;
  double baseline_best = never;
  for (int i = 0; i < duels; ++i) {
    baseline_best = std::min(baseline_best, rig.time(baseline));
    rival_worst = std::max(rival_worst, rig.time(rival));
  }
  return rival_worst * least_gain < baseline_best;
}

}  // namespace

Tuning tune(Rig& rig, Workload& workload, const TunableSpace& space) {
  Search search(rig, workload, {});
  if (search.baseline().check == Check::wrong) {
    fail(ErrorCode::validation, "the package's own choice, {}, is wrong: {}",
         search.baseline().variant, search.baseline().fault);
  }
  workload.trust(search.baseline_call());

  search.sweep({}, true);
  const std::vector<const Point*> rivals = fastest_rivals(search);
  search.descend(search.baseline(), space);
  for (const Point* rival : rivals) {
    search.descend(*rival, space);
  }

  Tuning tuning{.baseline = search.baseline(), .tried = search.points().size()};
  const Point* winner = search.winner();
  if (winner != nullptr &&
      wins_duels(rig, workload.prepare(winner->choice()), search.baseline_call())) {
    tuning.better = *winner;
  }
  std::ranges::copy_if(search.points(), std::back_inserter(tuning.wrong),
                       [](const Point& point) { return point.check == Check::wrong; });
  return tuning;
}

}  // namespace wgk::bench
