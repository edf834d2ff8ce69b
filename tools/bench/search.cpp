#include "bench/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "plan/planner.hpp"
#include "wgk/error.hpp"

namespace wgk::bench {
namespace {

/// A point this much slower than the best is not worth a batch. A lone call has some overhead.
double hopeless(double best_seconds) { return 3 * best_seconds + 20e-6; }
/// A step of the descent must gain more than noise would.
constexpr double least_step = 1.02;
constexpr int most_rounds = 3;

/// All of a plan that bears on its speed.
std::string fingerprint(const plan::Plan& plan) {
  std::string text = plan.variant;
  for (const plan::Pass& pass : plan.passes) {
    text += fmt::format("\n{} {}", pass.workgroups, std::hash<std::string>{}(pass.wgsl));
    for (const plan::Binding& binding : pass.bindings) {
      text += fmt::format(" {}{}", binding.index, binding.words);
    }
  }
  for (const plan::Scratch& scratch : plan.scratch) {
    text += fmt::format("\n{}", scratch.bytes);
  }
  return text;
}

std::vector<Values> combinations(const Values& base, const TunableSpace& space) {
  std::vector<Values> all{base};
  for (const auto& [name, values] : space) {
    std::vector<Values> longer;
    for (const Values& start : all) {
      for (const Value& value : values) {
        longer.emplace_back(start)[name] = value;
      }
    }
    all = std::move(longer);
  }
  return all;
}

}  // namespace

Search::Search(Rig& rig, Workload& workload, const api::Choice& baseline)
    : rig_(rig), workload_(workload), base_(baseline) {
  Point& point = points_.emplace_back(Point{baseline.variant, baseline.tunables});
  baseline_call_ = time_and_check(point);
  by_plan_[fingerprint(api::plan_of(*baseline_call_))] = &point;
}

PreparedCall Search::time_and_check(Point& point) {
  workload_.renew_outputs();
  PreparedCall call = workload_.prepare(point.choice());
  point.variant = call.variant();
  point.scratch_bytes = call.scratch_bytes();
  point.dispatches = call.dispatch_count();
  point.seconds = rig_.time(call);
  if (workload_.can_check()) {
    const std::optional<std::string> mismatch = workload_.mismatch(call);
    point.check = mismatch ? Check::wrong : Check::right;
    point.fault = mismatch.value_or("");
  }
  return call;
}

double Search::best_seconds() const {
  return std::ranges::min_element(points_, {}, &Point::seconds)->seconds;
}

const Point& Search::visit(const api::Choice& choice) {
  plan::Plan plan;
  try {
    plan = workload_.planner().plan(workload_.request(choice));
  } catch (const Error& error) {
    return points_.emplace_back(
        Point{.variant = choice.variant, .tunables = choice.tunables, .fault = error.what()});
  }
  const Point*& known = by_plan_[fingerprint(plan)];
  if (known != nullptr) {
    return *known;
  }
  Point point{plan.variant, choice.tunables};
  try {
    const PreparedCall call = workload_.prepare(point.choice());
    point.scratch_bytes = call.scratch_bytes();
    point.dispatches = call.dispatch_count();
    point.seconds = rig_.time(call, hopeless(best_seconds()));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device_lost) {
      throw;
    }
    point.fault = error.what();
  }
  known = &points_.emplace_back(std::move(point));
  return *known;
}

void Search::sweep(const TunableSpace& space, bool every_variant) {
  for (const Values& tunables : combinations(base_.tunables, space)) {
    const bool is_legal = visit({base_.variant, tunables}).seconds != never;
    if (!every_variant || !is_legal) {
      continue;
    }
    const plan::Request request = workload_.request({"", tunables});
    for (const std::string& variant : workload_.planner().accepting_variants(request)) {
      visit({variant, tunables});
    }
  }
}

void Search::descend(const Point& start, const TunableSpace& space) {
  const Point* best = &start;
  for (int round = 0; round < most_rounds; ++round) {
    const Point* before = best;
    for (const auto& [name, values] : space) {
      for (const Value& value : values) {
        api::Choice choice = best->choice();
        choice.tunables[name] = value;
        const Point& point = visit(choice);
        if (point.seconds * least_step < best->seconds) {
          best = &point;
        }
      }
    }
    if (best == before) {
      return;
    }
  }
}

const Point* Search::winner() {
  std::vector<Point*> faster;
  for (Point& point : points_) {
    if (point.seconds < baseline().seconds) {
      faster.push_back(&point);
    }
  }
  std::ranges::sort(faster, {}, &Point::seconds);
  for (Point* point : faster) {
    time_and_check(*point);
    if (point->check != Check::wrong) {
      return point->seconds < baseline().seconds ? point : nullptr;
    }
  }
  return nullptr;
}

}  // namespace wgk::bench
