#include "testing/runner.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "api/internal.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"
#include "plan/planner.hpp"
#include "testing/guarded.hpp"
#include "testing/parallel.hpp"
#include "testing/reach.hpp"

namespace wgk::testing {
namespace {

/// Neighbouring cases tend to share pipelines, so a device takes several at a time.
constexpr std::size_t cases_in_turn = 4;
/// How many of a family's shared cases a sibling runs again, to try its own code in the traversals.
constexpr std::size_t sibling_sample = 8;

/// A case on its way through the runner.
struct Trial {
  const Case* test = nullptr;
  std::size_t index = 0;
  std::string chosen;
  std::vector<std::string> variants;  ///< Those left to run.
  std::optional<std::string> skipped;
  std::vector<Finding> failures;
  std::size_t runs = 0;

  /// Turns what `step` throws into a failure.
  void attempt(const std::string& variant, const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      failures.push_back({test->name, variant, error.what()});
    }
  }
};

std::string chosen_variant(const plan::Planner& planner, const plan::Request& request) {
  const std::vector<plan::Verdict> verdicts = planner.explain(request);
  const auto found =
      std::ranges::find(verdicts, plan::Verdict::Status::chosen, &plan::Verdict::status);
  return found == verdicts.end() ? "" : found->variant;
}

/// `step` must throw the case's message. It returns the variant that took the request.
void expect_refusal(const Case& test, const std::function<std::string()>& step) {
  std::string outcome;
  try {
    outcome = "accepted by " + step();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(*test.refusal) != std::string_view::npos) {
      return;
    }
    outcome = fmt::format("refused with {:?}", std::string_view(error.what()));
  }
  fail(ErrorCode::invalid_argument, "{}, wanted an error that contains {:?}", outcome,
       *test.refusal);
}

/// Whether the request is planned, and its data may yet fail it.
bool has_alarm(const plan::Planner& planner, const plan::Request& request) {
  try {
    return std::ranges::count(planner.plan(request).scratch, plan::alarm_id, &plan::Scratch::id) >
           0;
  } catch (const Error&) {
    return false;
  }
}

/// Settles all that needs no device: skips, refusals, and the variants to run.
void plan_trial(const plan::Planner& planner, const RunOptions& options, Trial& trial) {
  trial.skipped = reason_to_skip(planner, *trial.test);
  if (trial.skipped) {
    return;
  }
  const plan::Request request = request_for(planner, *trial.test);
  if (trial.test->refusal && !has_alarm(planner, request)) {
    expect_refusal(*trial.test, [&] {
      trial.chosen = chosen_variant(planner, request);
      return planner.plan(request).variant;
    });
    return;
  }
  trial.variants = planner.accepting_variants(request);
  if (!options.variant.empty()) {
    std::erase_if(trial.variants, [&](const std::string& id) { return id != options.variant; });
    if (trial.variants.empty()) {
      trial.skipped = fmt::format("{} does not accept it", options.variant);
    }
  } else if (options.coverage != Coverage::every) {
    trial.chosen = chosen_variant(planner, request);
  }
}

void thin_out(std::vector<Trial>& trials, Coverage coverage) {
  std::set<std::pair<std::string, std::vector<DType>>> seen;
  for (Trial& trial : trials) {
    std::vector<DType> types;
    types.reserve(trial.test->inputs.size());
    for (const auto& [name, input] : trial.test->inputs) {
      types.push_back(input.type.dtype);
    }
    std::erase_if(trial.variants, [&](const std::string& id) {
      const bool is_new = seen.emplace(id, types).second;
      return id != trial.chosen && (coverage == Coverage::chosen || !is_new);
    });
  }
}

/// Drops the shared cases that a sibling has run, but for those that reach a variant first and an
/// evenly spread sample, which differs from one sibling to the next. Returns those dropped.
std::vector<Trial> leave_to_siblings(std::size_t shared, Runner::FamilyRecord& family,
                                     std::vector<Trial>& trials) {
  const std::size_t period = std::max<std::size_t>(2, ceil_div(shared, sibling_sample));
  std::size_t position = family.operators++;
  const std::set<std::string> by_siblings = family.cases;
  std::vector<Trial> left;
  for (Trial& trial : std::exchange(trials, {})) {
    const std::size_t variants_before = family.variants.size();
    family.variants.insert(trial.variants.begin(), trial.variants.end());
    const bool is_shared = trial.index < shared && !trial.variants.empty();
    const bool has_run = is_shared && by_siblings.contains(trial.test->name);
    if (is_shared) {
      family.cases.insert(trial.test->name);
    }
    const bool is_left =
        has_run && position++ % period != 0 && family.variants.size() == variants_before;
    (is_left ? left : trials).push_back(std::move(trial));
  }
  return left;
}

void run_refusal(const Device& device, const Kernel& kernel, Trial& trial) {
  const plan::Planner& planner = api::planner_of(kernel);
  const HostTensors inputs = make_inputs(planner, *trial.test);
  for (const std::string& variant : trial.variants) {
    GuardedCalls calls(device, kernel, request_for(planner, *trial.test), {&inputs, 1},
                       trial.index);
    ++trial.runs;
    trial.attempt(variant, [&] {
      expect_refusal(*trial.test, [&] {
        calls.run(variant);
        return variant;
      });
    });
  }
}

std::optional<std::string> unchecked_output(const std::vector<plan::Port>& ports,
                                            const Expectation& expectation) {
  for (const plan::Port& port : ports) {
    if (port.is_output && !expectation.outputs.contains(port.name)) {
      return fmt::format("the case states no data for {}, and the operator has no reference",
                         port.name);
    }
  }
  return std::nullopt;
}

void run_trial(const Device& device, const Kernel& kernel, Trial& trial) {
  const plan::Planner& planner = api::planner_of(kernel);
  const plan::Request request = request_for(planner, *trial.test);
  const HostTensors inputs = make_inputs(planner, *trial.test);
  const Expectation expectation = expectation_for(planner, *trial.test, inputs);
  trial.skipped = unchecked_output(planner.ports(request), expectation);
  if (trial.skipped) {
    trial.variants.clear();
    return;
  }
  GuardedCalls calls(device, kernel, request, {&inputs, 1}, trial.index);
  for (const std::string& variant : trial.variants) {
    trial.attempt(variant, [&] {
      const Outcome outcome = std::move(calls.run(variant).front());
      ++trial.runs;
      if (const auto wrong =
              outcome.fault ? outcome.fault : first_mismatch(expectation, outcome.outputs)) {
        trial.failures.push_back({trial.test->name, variant, *wrong});
      }
    });
  }
}

std::vector<Trial> plan_trials(const plan::Planner& planner, const std::vector<Case>& cases,
                               const RunOptions& options) {
  std::vector<std::string> ids;
  for (const package::Variant& variant : planner.package().manifest().variants) {
    ids.push_back(variant.id);
  }
  if (!options.variant.empty() && std::ranges::find(ids, options.variant) == ids.end()) {
    fail(ErrorCode::invalid_argument, "{}: {}", planner.package().id(),
         unknown_name("variant", options.variant, ids));
  }
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].name.find(options.filter) != std::string::npos) {
      trials.push_back({&cases[i], i});
    }
  }
  parallel_ranges(trials.size(), 1, [&](std::size_t i, std::size_t) {
    trials[i].attempt("", [&] { plan_trial(planner, options, trials[i]); });
  });
  if (options.variant.empty() && options.coverage != Coverage::every) {
    thin_out(trials, options.coverage);
  }
  return trials;
}

Report report_of(const std::vector<Trial>& trials) {
  Report report;
  for (const Trial& trial : trials) {
    report.runs += trial.runs;
    report.failures.insert(report.failures.end(), trial.failures.begin(), trial.failures.end());
    if (trial.skipped) {
      report.skipped.push_back({trial.test->name, "", *trial.skipped});
    } else {
      ++(trial.failures.empty() ? report.passed : report.failed);
    }
  }
  return report;
}

std::set<std::string> reached_by(const std::vector<Trial>& trials) {
  std::set<std::string> reached;
  for (const Trial& trial : trials) {
    reached.insert(trial.variants.begin(), trial.variants.end());
    if (trial.test->refusal) {
      reached.insert(trial.chosen);
    }
  }
  return reached;
}

}  // namespace

unsigned threads_for(const DeviceInfo& device, unsigned asked) {
  // A software adapter spreads its own work over the cores, and would compile each shader again.
  const unsigned usual = device.is_software ? 1 : core_count();
  return asked == 0 ? usual : asked;
}

Runner::Runner(RunOptions options) : options_(std::move(options)) {
  const Device first(options_.device);
  devices_.resize(threads_for(first.info(), options_.threads));
  devices_.front() = first;
  options_.device.quiet = true;
}

Report Runner::run(const package::PackagePtr& package, const std::vector<Case>& cases) {
  std::vector<Trial> trials = plan_trials(plan::Planner(package, device_info()), cases, options_);
  const std::vector<Trial> left =
      options_.by_family
          ? leave_to_siblings(package->shared_tests(), families_[package->family()], trials)
          : std::vector<Trial>();
  std::atomic<std::size_t> next = 0;
  std::mutex progress_mutex;
  std::size_t done = 0;
  const std::size_t turns = ceil_div(trials.size(), cases_in_turn);
  on_threads(static_cast<unsigned>(std::min(devices_.size(), turns)), [&](unsigned thread) {
    std::optional<Device>& device = devices_[thread];
    if (!device) {
      device.emplace(options_.device);
    }
    const Kernel kernel = api::make_kernel(*device, package);
    for (std::size_t turn = next++; turn < turns; turn = next++) {
      const std::size_t end = std::min(trials.size(), (turn + 1) * cases_in_turn);
      for (std::size_t i = turn * cases_in_turn; i < end; ++i) {
        if (!trials[i].variants.empty()) {
          const auto run = trials[i].test->refusal ? run_refusal : run_trial;
          trials[i].attempt("", [&] { run(*device, kernel, trials[i]); });
        }
        if (options_.progress) {
          const std::scoped_lock lock(progress_mutex);
          options_.progress(++done, trials.size());
        }
      }
    }
  });
  Report report = report_of(trials);
  report.left_to_siblings = left.size();
  if (options_.require_every_variant && options_.variant.empty() && options_.filter.empty() &&
      options_.coverage != Coverage::chosen) {
    std::set<std::string> reached = reached_by(trials);
    reached.merge(reached_by(left));
    report_unreached(package, device_info(), cases, reached, report);
  }
  return report;
}

}  // namespace wgk::testing
