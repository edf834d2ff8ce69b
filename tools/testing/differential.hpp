#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "testing/runner.hpp"

namespace wgk::testing {

struct RandomOptions {
  DeviceOptions device;  ///< Cases lower its limits and drop its features further.
  std::uint64_t count = 1000;
  /// Case i depends on `seed + i` and the packages alone, so a count of 1 repeats it.
  std::uint64_t seed = 0;
  /// How the user started the run, less `--random` and `--seed`. Failures end with this and those.
  std::string command = "wgk test";
  unsigned threads = 0;  ///< 0 chooses by the number of cores.
  Progress progress;
};

/// Compares random requests with the reference, or else with an ordinary call on the whole device.
/// No package's `RandomCases` may be empty.
Report run_random(const std::vector<std::shared_ptr<const package::Package>>& packages,
                  const RandomOptions& options);

}  // namespace wgk::testing
