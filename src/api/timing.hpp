#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "wgk/kernel.hpp"

// GPU time by timestamp queries. Without the timestamp-query feature these throw `unsupported`.
namespace wgk::api {

/// `repetitions` back-to-back recordings of a call, in one compute pass.
struct Batch {
  PreparedCall call;
  std::size_t repetitions = 1;
};

/// Seconds for one call, for each batch (all of one device). Every batch is
/// encoded before the first is submitted, and there is one wait, so the GPU never idles.
std::vector<double> time_batches(std::span<const Batch> batches);

struct PassTime {
  std::string name;
  double seconds = 0;
};

/// The median over `repetitions` runs of the call of each dispatch's time. Each dispatch is timed
/// in a compute pass of its own, which adds a little, so the sum passes the call's time.
std::vector<PassTime> time_passes(const PreparedCall& call, std::size_t repetitions);

}  // namespace wgk::api
