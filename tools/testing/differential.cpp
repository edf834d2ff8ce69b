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
#include "testing/reference.hpp"
#include "testing/second_opinion.hpp"

namespace wgk::testing {
namespace {

/// Consecutive seeds share a request and differ in their data. Compiling a pipeline takes far
/// longer than running it, and a group needs one compilation and one submit.
constexpr std::uint64_t group_size = 8;
constexpr std::uint64_t most_cases = 100'000'000;
/// Enough elements for the variants that split a row among workgroups.
constexpr std::int64_t runnable_size_bits = 19;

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
      : packages_(packages), options_(options), whole_(options.device) {
    const std::uint64_t last = (options.seed + options.count - 1) / group_size;
    for (std::uint64_t number = options.seed / group_size; number <= last; ++number) {
      const Group group(number, packages.size());
      waiting_[{group.profile, group.package}].push_back(group);
    }
  }

  Report run() {
    const std::size_t threads =
        std::min<std::size_t>(threads_for(whole_.info(), options_.threads), waiting_.size());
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
        device.emplace(restricted(options_.device, whole_.info(), profiles.at(profile)));
      }
      const package::PackagePtr& package = packages_[groups.front().package];
      const Subject subject{*device, api::make_kernel(*device, package),
                            api::make_kernel(whole_, package), RandomCases(package)};
      for (const Group& group : groups) {
        run_group(subject, group);
      }
    }
  }

  /// One package on one kind of device.
  struct Subject {
    Device device;
    Kernel kernel;
    Kernel on_whole_device;
    RandomCases cases;
  };

  struct Results {
    std::string variant;
    std::optional<std::string> skipped;
    std::vector<std::optional<std::string>> faults;  ///< One a case.
    bool ran = false;
  };

  [[nodiscard]] std::optional<std::string> mismatch(const Subject& subject, const Case& test,
                                                    const HostTensors& inputs,
                                                    const HostTensors& outputs) const {
    const plan::Planner& planner = api::planner_of(subject.kernel);
    if (has_reference(planner.package().id())) {
      return first_mismatch(expectation_for(planner, test, inputs), outputs);
    }
    const std::optional<std::string> wrong = first_mismatch(
        second_opinion(whole_, subject.on_whole_device, request_for(planner, test), inputs),
        outputs);
    return wrong ? *wrong + ", going by an ordinary call on the whole device" : wrong;
  }

  void run_cases(const Subject& subject, const Group& group, const std::vector<Case>& cases,
                 Results& results) const {
    const plan::Planner& planner = api::planner_of(subject.kernel);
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
        GuardedCalls(subject.device, subject.kernel, request, inputs, group.request_seed)
            .run(results.variant);
    results.ran = true;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      results.faults[i] = outcomes[i].fault
                              ? outcomes[i].fault
                              : mismatch(subject, cases[i], inputs[i], outcomes[i].outputs);
    }
  }

  void run_group(const Subject& subject, const Group& group) {
    const package::Manifest& manifest = packages_[group.package]->manifest();
    const std::uint64_t first = std::max(group.first_seed, options_.seed);
    const std::uint64_t end =
        std::min(group.first_seed + group_size, options_.seed + options_.count);
    Case request = subject.cases.request(group.request_seed, runnable_size_bits);
    request.tunables = subject.cases.tunables(group.tunables_draw);
    std::vector<Case> cases;
    for (std::uint64_t seed = first; seed < end; ++seed) {
      cases.push_back(subject.cases.with_data(request, seed));
    }
    Results results;
    results.faults.resize(cases.size());
    try {
      run_cases(subject, group, cases, results);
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
  Device whole_;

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
