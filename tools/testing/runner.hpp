#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "package/package.hpp"
#include "testing/cases.hpp"
#include "wgk/device.hpp"

namespace wgk::testing {

/// Which of the variants that accept a case it runs on.
enum class Coverage {
  every,
  sample,  ///< The chosen one, and any that no earlier case of the same types has reached.
  chosen,
};

struct Finding {
  std::string case_name;  ///< Empty for a finding about a variant.
  std::string variant;    ///< Empty for a finding about a whole case.
  std::string message;
};

struct Report {
  std::size_t passed = 0;            ///< Cases.
  std::size_t failed = 0;            ///< Cases; each has at least one of `failures`.
  std::size_t runs = 0;              ///< Pairs of a case and a variant that ran on the device.
  std::size_t left_to_siblings = 0;  ///< Cases that `RunOptions::by_family` left out.
  std::vector<Finding> failures;
  std::vector<Finding> skipped;      ///< One a case.
  std::vector<Finding> unavailable;  ///< Variants that this device can never run.

  [[nodiscard]] bool ok() const { return failures.empty(); }
};

/// Called after each case, by one thread at a time.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

struct RunOptions {
  DeviceOptions device;
  Coverage coverage = Coverage::every;
  std::string variant;  ///< Runs this variant alone, and skips the cases that it does not accept.
  std::string filter;   ///< Runs only the cases whose name contains this.
  /// Fails a variant that the device could run and no case reaches, as a package's own test.json
  /// must. It has no effect with `variant`, `filter` or `Coverage::chosen`.
  bool require_every_variant = false;
  /// Of the cases that a family shares and an earlier sibling has run, runs only a few.
  /// The cases must be the package's own.
  bool by_family = false;
  unsigned threads = 0;  ///< Each has a device of its own. 0 chooses by the number of cores.
  Progress progress;
};

/// `asked`, or if that is 0, the number of threads that suits the device.
unsigned threads_for(const DeviceInfo& device, unsigned asked);

/// Runs packages' cases. It keeps its devices from one package to the next.
class Runner {
 public:
  explicit Runner(RunOptions options);

  [[nodiscard]] const DeviceInfo& device_info() const { return devices_.front()->info(); }

  /// Runs with poisoned outputs and scratch, and guard bytes round each tensor.
  Report run(const std::shared_ptr<const package::Package>& package,
             const std::vector<Case>& cases);

  /// What the operators of one family have run so far.
  struct FamilyRecord {
    std::size_t operators = 0;
    std::set<std::string> cases;
    std::set<std::string> variants;
  };

 private:
  RunOptions options_;
  std::vector<std::optional<Device>> devices_;  ///< One a thread, opened at its first use.
  std::map<std::string, FamilyRecord> families_;
};

}  // namespace wgk::testing
