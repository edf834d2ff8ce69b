#include <fmt/format.h>

#include <filesystem>

#include "bench/tuner.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/update_lock.hpp"
#include "core/files.hpp"
#include "plan/profile.hpp"
#include "wgk/error.hpp"

namespace wgk::cli {
namespace {

constexpr double tuning_batch_ms = 3;

/// What earlier runs saved is kept. A file that does not fit is never overwritten.
plan::Profile open_profile(const std::string& file, const DeviceInfo& device) {
  if (!std::filesystem::exists(file)) {
    return plan::Profile(device);
  }
  try {
    return plan::Profile::read(file, device);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}; name another file with -o", error.what()));
  }
}

class TuneRun {
 public:
  TuneRun(const Options& options, const std::vector<OperatorJobs>& operators)
      : options_(options),
        total_(job_count(operators)),
        name_width_(name_width(operators)),
        rig_(rig_options(options, tuning_batch_ms)) {
    // A file that cannot take the results fails now, and not after the search.
    StagedFiles().add(options.destination, "");
    const UpdateLock lock(options.destination);
    open_profile(options.destination, rig_.device().info());
  }

  void tune(const OperatorJobs& op) {
    op_ = op.package->manifest().name;
    rig_.run(api::make_kernel(rig_.device(), op.package), op.jobs, "",
             {.ready = [&](const bench::Job& job,
                           bench::Workload& workload) { tune_job(op, job, workload); },
              .skipped =
                  [&](const bench::Job& job, const std::string& reason) {
                    report(job, "skipped", reason, {{"reason", reason}});
                  },
              .failed =
                  [&](const bench::Job& job, const std::string& message) {
                    ++failed_;
                    report(job, "failed", message, {{"reason", message}});
                  }});
  }

  [[nodiscard]] Status finish() const {
    if (options_.json) {
      print_json(Value::Record{{"profile", tuned_ > 0 ? Value(options_.destination) : Value()},
                               {"cases", cases_}});
    } else if (tuned_ > 0) {
      fmt::print("{} of {} cases improved; saved in {}\n", improved_, tuned_, options_.destination);
    }
    if (tuned_ == 0) {
      note("no case was tuned, so nothing is saved");
    }
    return failed_ == 0 && tuned_ > 0 ? Status::success : Status::failure;
  }

 private:
  void tune_job(const OperatorJobs& op, const bench::Job& job, bench::Workload& workload) {
    progress_.show(job.spec.name, cases_.size(), total_);
    const bench::Tuning tuning = bench::tune(rig_, workload, op.tunable_space);
    // Saving after each case loses nothing if the run is interrupted.
    save(*op.package, workload.request(tuning.better ? tuning.better->choice() : api::Choice{}));
    ++tuned_;

    Value::Record details{{"tried", tuning.tried}, {"default", point_record(tuning.baseline)}};
    std::string text =
        fmt::format("{}, {:.2f} us", tuning.baseline.variant, tuning.baseline.seconds * 1e6);
    if (tuning.better) {
      ++improved_;
      details.emplace_back("better", point_record(*tuning.better));
      text += fmt::format(" -> {}, {:.2f} us", choice_text(*tuning.better),
                          tuning.better->seconds * 1e6);
    }
    report(job, tuning.better ? "improved" : "kept",
           fmt::format("{} ({} tried)", text, tuning.tried), details);
    for (const bench::Point& point : tuning.wrong) {
      note(fmt::format("{} {}: left out {}, whose result is wrong: {}", op_, job.spec.name,
                       choice_text(point), point.fault));
    }
  }

  /// Reads the file again, as another run may have added to it.
  void save(const package::Package& package, const plan::Request& request) const {
    const UpdateLock lock(options_.destination);
    plan::Profile profile = open_profile(options_.destination, rig_.device().info());
    profile.record(package, request);
    profile.write(options_.destination);
  }

  void report(const bench::Job& job, const char* status, const std::string& text,
              Value::Record details) {
    progress_.clear();
    details.insert(details.begin(),
                   {{"operator", op_}, {"name", job.spec.name}, {"status", status}});
    cases_.emplace_back(std::move(details));
    if (!options_.json) {
      fmt::print("{} {:<{}}  {}: {}\n", op_, job.spec.name, name_width_, status, text);
    }
  }

  const Options& options_;
  std::size_t total_;
  std::size_t name_width_;
  bench::Rig rig_;
  Progress progress_;
  std::string op_;
  Value::List cases_;
  std::size_t tuned_ = 0;
  std::size_t improved_ = 0;
  std::size_t failed_ = 0;
};

Status tune_all(const Options& options, std::vector<OperatorJobs> operators) {
  TuneRun run(options, operators);
  for (OperatorJobs& op : operators) {
    // The mark to beat is what a caller gets, and a caller does not pass a case's tunables.
    for (bench::Job& job : op.jobs) {
      job.spec.tunables.clear();
    }
    run.tune(op);
  }
  return run.finish();
}

}  // namespace

Status tune_command(const Options& options) { return tune_all(options, select_jobs(options)); }

Status tune_model_command(const Options& options) { return tune_all(options, model_jobs(options)); }

}  // namespace wgk::cli
