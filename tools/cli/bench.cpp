#include <algorithm>

#include "cli/bench_report.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/setup.hpp"
#include "cli/typed_call.hpp"
#include "cli/words.hpp"

namespace wgk::cli {
namespace {

constexpr double default_batch_ms = 5;

/// What the options ask of one operator's cases.
struct Method {
  api::Choice baseline;
  bench::TunableSpace space;
  plan::Chooser profile;
};

/// A tunable with one value belongs to the baseline, and one with more is swept.
Method method_for(const Options& options, const plan::Planner& planner,
                  const TunableLists& tunables) {
  Method method{.baseline = {.variant = options.variant},
                .profile = profile_chooser(options, planner.device())};
  for (const std::string& name : tunable_names(planner.package().manifest())) {
    const auto found = tunables.find(name);
    if (found != tunables.end() && found->second.size() == 1) {
      method.baseline.tunables[name] = found->second.front();
    } else if (found != tunables.end()) {
      method.space.insert(*found);
    }
  }
  return method;
}

api::Choice baseline_for(const Method& method, const bench::Workload& workload) {
  const plan::Request request = workload.request(method.baseline);
  const plan::Request tuned = plan::chosen(method.profile, workload.planner().package(), request);
  return tuned.variant != request.variant ? api::Choice{tuned.variant, tuned.tunables}
                                          : method.baseline;
}

Measurement measure(const Options& options, const Method& method, bench::Rig& rig,
                    bench::Workload& workload) {
  bench::Search search(rig, workload, baseline_for(method, workload));
  Measurement measurement{
      .bytes = workload.bytes(), .flops = workload.flops(), .chosen = search.baseline()};
  if (options.passes) {
    measurement.passes = rig.time_passes(search.baseline_call());
  }
  if (options.variants || !method.space.empty()) {
    search.sweep(method.space, options.variants);
    if (const bench::Point* winner = search.winner()) {
      measurement.winner = *winner;
    }
    measurement.others.assign(search.points().begin() + 1, search.points().end());
    std::ranges::stable_sort(measurement.others, {}, &bench::Point::seconds);
  }
  measurement.recent_floor = rig.recent_floor();
  return measurement;
}

}  // namespace

Status bench_command(const Options& options) {
  const std::vector<OperatorJobs> operators = select_jobs(options);
  std::vector<package::PackagePtr> packages;
  std::ranges::transform(operators, std::back_inserter(packages), &OperatorJobs::package);
  const TunableLists tunables = parse_tunable_lists(options.tunables, packages);

  bench::Rig rig(rig_options(options, default_batch_ms));
  BenchReport report(rig, options.json, name_width(operators));
  Progress progress;
  std::size_t done = 0;
  const auto end_job = [&] {
    progress.clear();
    ++done;
  };
  for (const OperatorJobs& op : operators) {
    const Kernel kernel = api::make_kernel(rig.device(), op.package);
    const Method method = method_for(options, api::planner_of(kernel), tunables);
    report.begin_operator(op.package->manifest().name);
    rig.run(kernel, op.jobs, options.variant,
            {.ready =
                 [&](const bench::Job& job, bench::Workload& workload) {
                   progress.show(job.spec.name, done, job_count(operators));
                   const Measurement measurement = measure(options, method, rig, workload);
                   end_job();
                   report.measured(job.spec, measurement);
                 },
             .skipped =
                 [&](const bench::Job& job, const std::string& reason) {
                   end_job();
                   report.skipped(job.spec, reason);
                 },
             .failed =
                 [&](const bench::Job& job, const std::string& message) {
                   end_job();
                   report.failed(job.spec, message);
                 }});
  }
  return report.finish();
}

}  // namespace wgk::cli
