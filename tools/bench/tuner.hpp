#pragma once

#include <optional>
#include <vector>

#include "bench/search.hpp"

namespace wgk::bench {

struct Tuning {
  Point baseline;
  std::optional<Point> better;  ///< Right, and faster by more than noise.
  std::vector<Point> wrong;     ///< Faster, but with wrong results.
  std::size_t tried = 0;
};

/// Tries every variant that accepts the workload, then descends through `space` from the chosen
/// variant and from the fastest others. Where there is no reference, results must match the
/// baseline's. Throws if the baseline is wrong.
Tuning tune(Rig& rig, Workload& workload, const TunableSpace& space);

}  // namespace wgk::bench
