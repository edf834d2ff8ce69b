#include "testing/differential.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "api/internal.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "plan/planner.hpp"
#include "testing/guarded.hpp"
#include "testing/parallel.hpp"
#include "testing/random.hpp"
#include "testing/random_case.hpp"

namespace wgk::testing {
namespace {

/// Consecutive seeds share a request and differ in their data. Compiling a pipeline takes far
/// longer than running it, and a group needs one compilation and one submit.
constexpr std::uint64_t group_size = 8;
constexpr std::uint64_t most_cases = 100'000'000;

struct Profile {
  std::string_view description;
  bool default_limits = false;
  bool middling_limits = false;
  bool subgroups = true;
  bool half_floats = true;
};

constexpr std::array<Profile, 6> profiles{{
    {"the whole device"},
    {"the whole device"},
    {.description = "default limits", .default_limits = true},
    {.description = "512 threads and 24 KiB a workgroup", .middling_limits = true},
    {.description = "no subgroups", .subgroups = false},
    {"default limits and no optional feature", true, false, false, false},
}};

DeviceOptions restricted(DeviceOptions options, const DeviceInfo& whole, const Profile& profile) {
  options.quiet = true;
  if (profile.default_limits) {
    options.default_limits = true;
    const DeviceInfo baseline = DeviceInfo::baseline();
    for (auto& [name, value] : options.limits) {
      value = baseline.limits.contains(name) ? std::min(value, baseline.limits.at(name)) : value;
    }
  }
  if (profile.middling_limits) {
    const std::map<std::string, std::uint64_t> middling{{"maxComputeInvocationsPerWorkgroup", 512},
                                                        {"maxComputeWorkgroupSizeX", 512},
                                                        {"maxComputeWorkgroupStorageSize", 24576}};
    for (const auto& [name, value] : middling) {
      options.limits[name] = std::min(value, whole.limits.at(name));
    }
  }
  if (!profile.subgroups) {
    options.without.emplace_back("subgroups");
  }
  if (!profile.half_floats) {
    options.without.emplace_back("shader-f16");
  }
  return options;
}

struct Group {
  Group(std::uint64_t number, std::size_t packages) : first_seed(number * group_size) {
    Dice dice(~number);
    profile = dice.index(profiles.size());
    package = dice.index(packages);
    variant_draw = dice.bits();
    request_seed = dice.bits();
    tunables_draw = dice.bits();
  }

  std::uint64_t first_seed;
  std::size_t profile = 0;
  std::size_t package = 0;
  std::uint64_t variant_draw = 0;
  std::uint64_t request_seed = 0;
  std::uint64_t tunables_draw = 0;
};

/// The tunables of each of a package's own cases that sets some, and as many empty sets. They let a
/// small request take the paths that only a large one would.
std::vector<Values> tunable_choices(const package::Package& package) {
  std::vector<Values> choices;
  for (Case& test : cases_of(package, package::CaseFile::tests).cases) {
    if (!test.tunables.empty()) {
      choices.push_back(std::move(test.tunables));
    }
  }
  choices.resize(std::max<std::size_t>(2 * choices.size(), 1));
  return choices;
}

std::string describe(const std::string& operator_name, const Case& test) {
  std::vector<std::string> words{operator_name};
  for (const auto& [name, input] : test.inputs) {
    words.push_back(
        fmt::format("{}={}{}", name, to_string(input.type.dtype), to_string(input.type.shape)));
  }
  for (const Values* values : {&test.attributes, &test.arguments, &test.tunables}) {
    for (const auto& [name, value] : *values) {
      words.push_back(fmt::format("{}={}", name, to_string(value)));
    }
  }
  return fmt::format("{}", fmt::join(words, " "));
}

/// Any variant that accepts the request. A software adapter takes minutes over a workgroup for each
/// of very many short lines, so there such a variant gives way to the next.
std::string draw_variant(const plan::Planner& planner, plan::Request request, std::uint64_t draw) {
  constexpr std::uint64_t most_software_workgroups = 2048;
  const auto is_quick = [](const plan::Pass& pass) {
    const auto [x, y, z] = pass.workgroups;
    return std::uint64_t{x} * y * z <= most_software_workgroups;
  };
  const std::vector<std::string> variants = planner.accepting_variants(request);
  for (std::size_t turn = 0; turn < variants.size(); ++turn) {
    request.variant = variants[(draw + turn) % variants.size()];
    if (!planner.device().is_software ||
        std::ranges::all_of(planner.plan(request).passes, is_quick)) {
      return request.variant;
    }
  }
  return variants.at(0);
}

class Campaign {
 public:
  Campaign(const std::vector<package::PackagePtr>& packages, const RandomOptions& options)
      : packages_(packages), options_(options), whole_(Device(options.device).info()) {
    const std::uint64_t last = (options.seed + options.count - 1) / group_size;
    for (std::uint64_t number = options.seed / group_size; number <= last; ++number) {
      const Group group(number, packages.size());
      waiting_[{group.profile, group.package}].push_back(group);
    }
  }

  Report run() {
    const std::size_t threads =
        std::min<std::size_t>(threads_for(whole_, options_.threads), waiting_.size());
    on_threads(static_cast<unsigned>(threads), [&](unsigned thread) { work(thread); });
    for (auto& [seed, finding] : failures_) {
      report_.failures.push_back(std::move(finding));
    }
    report_.failed = failures_.size();
    return std::move(report_);
  }

 private:
  /// All groups of one package on one kind of device go to one thread, which so compiles each
  /// pipeline once. A thread keeps to its kind of device while there is work for it.
  std::vector<Group> take(std::size_t profile) {
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty()) {
      return {};
    }
    const auto found = waiting_.lower_bound({profile, 0});
    return std::move(waiting_.extract(found == waiting_.end() ? waiting_.begin() : found).mapped());
  }

  void work(unsigned thread) {
    std::size_t profile = thread % profiles.size();
    std::optional<Device> device;
    for (auto groups = take(profile); !groups.empty(); groups = take(profile)) {
      if (!device || groups.front().profile != profile) {
        profile = groups.front().profile;
        device.reset();
        device.emplace(restricted(options_.device, whole_, profiles.at(profile)));
      }
      const package::PackagePtr& package = packages_[groups.front().package];
      const Kernel kernel = api::make_kernel(*device, package);
      const std::vector<Values> choices = tunable_choices(*package);
      for (const Group& group : groups) {
        run_group(*device, kernel, group, choices[group.tunables_draw % choices.size()]);
      }
    }
  }

  struct Results {
    std::string variant;
    std::optional<std::string> skipped;
    std::vector<std::optional<std::string>> faults;  ///< One a case.
    bool ran = false;
  };

  static void run_cases(const Device& device, const Kernel& kernel, const Group& group,
                        const std::vector<Case>& cases, Results& results) {
    const plan::Planner& planner = api::planner_of(kernel);
    results.skipped = reason_to_skip(planner, cases.front());
    if (results.skipped) {
      return;
    }
    const plan::Request request = request_for(planner, cases.front());
    results.variant = draw_variant(planner, request, group.variant_draw);
    std::vector<HostTensors> inputs;
    inputs.reserve(cases.size());
    for (const Case& test : cases) {
      inputs.push_back(make_inputs(planner, test));
    }
    const std::vector<Outcome> outcomes =
        GuardedCalls(device, kernel, request, inputs, group.request_seed).run(results.variant);
    results.ran = true;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      results.faults[i] =
          outcomes[i].fault
              ? outcomes[i].fault
              : first_mismatch(expectation_for(planner, cases[i], inputs[i]), outcomes[i].outputs);
    }
  }

  void run_group(const Device& device, const Kernel& kernel, const Group& group,
                 const Values& tunables) {
    const package::Manifest& manifest = packages_[group.package]->manifest();
    const std::uint64_t first = std::max(group.first_seed, options_.seed);
    const std::uint64_t end =
        std::min(group.first_seed + group_size, options_.seed + options_.count);
    std::vector<Case> cases;
    for (std::uint64_t seed = first; seed < end; ++seed) {
      cases.push_back(random_case(manifest, group.request_seed, seed));
      cases.back().tunables = tunables;
    }
    Results results;
    results.faults.resize(cases.size());
    try {
      run_cases(device, kernel, group, cases, results);
    } catch (const Error& error) {
      std::ranges::fill(results.faults, error.what());
    }
    const std::string name = fmt::format("{} with {}", describe(manifest.name, cases.front()),
                                         profiles.at(group.profile).description);
    record(name, first, results);
  }

  void record(const std::string& name, std::uint64_t seed, const Results& results) {
    const std::scoped_lock lock(mutex_);
    for (const std::optional<std::string>& fault : results.faults) {
      if (results.skipped) {
        report_.skipped.push_back({name, "", *results.skipped});
      } else if (fault) {
        failures_[seed] = {name, results.variant,
                           fmt::format("{}; repeat with: {} --random 1 --seed {}", *fault,
                                       options_.command, seed)};
      } else {
        ++report_.passed;
      }
      ++seed;
    }
    report_.runs += results.ran ? results.faults.size() : 0;
    done_ += results.faults.size();
    if (options_.progress) {
      options_.progress(done_, options_.count);
    }
  }

  const std::vector<package::PackagePtr>& packages_;
  const RandomOptions& options_;
  DeviceInfo whole_;

  std::mutex mutex_;  ///< Guards all below.
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Group>> waiting_;
  std::map<std::uint64_t, Finding> failures_;
  Report report_;
  std::size_t done_ = 0;
};

}  // namespace

Report run_random(const std::vector<package::PackagePtr>& packages, const RandomOptions& options) {
  constexpr std::uint64_t largest_seed = std::numeric_limits<std::int64_t>::max();
  if (options.count > most_cases || options.seed > largest_seed) {
    fail(ErrorCode::limit_exceeded, "a random run takes at most {} cases and a seed below 2^63",
         most_cases);
  }
  if (packages.empty() || options.count == 0) {
    return {};
  }
  return Campaign(packages, options).run();
}

}  // namespace wgk::testing
