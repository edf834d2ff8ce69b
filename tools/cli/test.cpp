#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/words.hpp"
#include "core/names.hpp"
#include "testing/differential.hpp"
#include "testing/random_case.hpp"
#include "testing/runner.hpp"

namespace wgk::cli {
namespace {

using Packages = std::vector<package::PackagePtr>;

/// Prints each report as it comes, and the totals at the end.
class Tally {
 public:
  explicit Tally(bool json) : json_(json) {}

  void add(const std::string& title, const testing::Report& report) {
    const std::size_t failed =
        report.failed + static_cast<std::size_t>(std::ranges::count(report.failures, std::string(),
                                                                    &testing::Finding::case_name));
    passed_ += report.passed;
    failed_ += failed;
    skipped_ += report.skipped.size();
    if (json_) {
      reports_.emplace_back(Value::Record{{"operator", title},
                                          {"passed", report.passed},
                                          {"failed", failed},
                                          {"runs", report.runs},
                                          {"leftToSiblings", report.left_to_siblings},
                                          {"failures", to_list(report.failures)},
                                          {"skipped", to_list(report.skipped)},
                                          {"unavailable", to_list(report.unavailable)}});
      return;
    }
    print_skips(title, report.skipped);
    print_findings("UNAVAILABLE", title, report.unavailable);
    print_findings("FAIL", title, report.failures);
    fmt::print("{}: {} of {} cases right, in {} runs{}\n", title, report.passed,
               report.passed + report.failed, report.runs,
               report.left_to_siblings == 0
                   ? ""
                   : fmt::format("; {} left to its siblings", report.left_to_siblings));
  }

  [[nodiscard]] Status finish() const {
    if (passed_ + failed_ == 0) {
      note("no case ran");
    }
    if (json_) {
      print_json(Value::Record{{"passed", passed_},
                               {"failed", failed_},
                               {"skipped", skipped_},
                               {"operators", reports_}});
    } else {
      fmt::print("{} passed, {} failed, {} skipped\n", passed_, failed_, skipped_);
    }
    return failed_ == 0 && passed_ > 0 ? Status::success : Status::failure;
  }

 private:
  using Findings = std::vector<testing::Finding>;

  static Value to_list(const Findings& findings) {
    Value::List list;
    for (const auto& [case_name, variant, message] : findings) {
      list.emplace_back(
          Value::Record{{"case", case_name}, {"variant", variant}, {"message", message}});
    }
    return list;
  }

  static void print_findings(std::string_view kind, std::string_view title,
                             std::span<const testing::Finding> findings) {
    for (const auto& [case_name, variant, message] : findings) {
      fmt::print("{} {}{}{}: {}\n", kind, title, case_name.empty() ? "" : " " + case_name,
                 variant.empty() ? "" : " [" + variant + "]", message);
    }
  }

  static void print_skips(std::string_view title, std::span<const testing::Finding> skips) {
    constexpr std::size_t most_shown = 12;
    print_findings("SKIP", title, skips.first(std::min(skips.size(), most_shown)));
    if (skips.size() > most_shown) {
      fmt::print("SKIP {}: {} more, which --json lists\n", title, skips.size() - most_shown);
    }
  }

  bool json_;
  std::size_t passed_ = 0;
  std::size_t failed_ = 0;
  std::size_t skipped_ = 0;
  Value::List reports_;
};

std::string shell_word(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`*?[]{}()<>|&;#~!") == std::string::npos) {
    return word;
  }
  return fmt::format("'{}'", fmt::join(split(word, '\''), "'\\''"));
}

/// The options that decide what a random request is and where it runs.
std::string command_to_repeat(const Options& options) {
  std::string command = "wgk test";
  const auto add = [&](std::string_view option, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      command += value.empty() ? "" : fmt::format("{} {}", option, shell_word(value));
    }
  };
  add("", options.words);
  add(" --kernels", {options.kernels});
  add(" --adapter", {options.adapter});
  add(" --limit", options.limits);
  add(" --without", options.without);
  command += options.trust_remote_code ? " --trust-remote-code" : "";
  return command + (options.default_limits ? " --default-limits" : "");
}

void test_randomly(const Options& options, Packages packages, Tally& tally) {
  std::erase_if(packages, [](const package::PackagePtr& package) {
    const bool is_left_out = testing::RandomCases(package).empty();
    if (is_left_out) {
      note(fmt::format("{} is left out: --random needs a reference, or a test case to vary",
                       package->id()));
    }
    return is_left_out;
  });
  Progress progress;
  const testing::Report report =
      testing::run_random(packages, {.device = device_options(options),
                                     .count = options.random,
                                     .seed = options.seed,
                                     .command = command_to_repeat(options),
                                     .threads = options.jobs,
                                     .progress = [&](std::size_t done, std::size_t total) {
                                       progress.show("random requests", done, total);
                                     }});
  progress.clear();
  tally.add("random", report);
}

/// Another package's cases may name any tunable, but in a source's own it is likely to be misspelt.
void note_ignored_tunables(const package::Package& package, const testing::CaseFile& file) {
  const std::vector<std::string> known = tunable_names(package.manifest());
  for (const testing::Case& test : file.cases) {
    for (const auto& [name, value] : test.tunables) {
      if (std::ranges::count(known, name) == 0) {
        note(fmt::format("{} {} ignores the {}", package.manifest().name, test.name,
                         unknown_name("tunable", name, known)));
      }
    }
  }
}

void test_cases(const Options& options, const Packages& packages, Tally& tally) {
  const Values tunables = parse_tunables(options.tunables, packages);
  Progress progress;
  std::string name;
  testing::Runner runner(
      {.device = device_options(options),
       .coverage = options.sample ? testing::Coverage::sample : testing::Coverage::every,
       .variant = options.variant,
       .filter = options.filter,
       .require_every_variant = options.cases.empty() && tunables.empty(),
       .by_family = options.by_family,
       .threads = options.jobs,
       .progress = [&](std::size_t done, std::size_t total) { progress.show(name, done, total); }});
  for (const package::PackagePtr& package : packages) {
    name = package->manifest().name;
    testing::CaseFile file = read_cases(options, *package, package::CaseFile::tests);
    if (options.cases.empty() && !package->is_packed()) {
      note_ignored_tunables(*package, file);
    }
    for (testing::Case& test : file.cases) {
      for (const auto& [tunable, value] : tunables) {
        test.tunables[tunable] = value;
      }
    }
    const testing::Report report = runner.run(package, file.cases);
    progress.clear();
    tally.add(name, report);
  }
}

}  // namespace

Status test_command(const Options& options) {
  Packages packages = open_packages(options, options.words);
  keep_those_with_variant(packages, options.variant);
  for (const package::PackagePtr& package : packages) {
    warn_of_undefined_names(*package);
  }
  Tally tally(options.json);
  if (options.random > 0) {
    test_randomly(options, packages, tally);
  } else {
    test_cases(options, packages, tally);
  }
  return tally.finish();
}

}  // namespace wgk::cli
