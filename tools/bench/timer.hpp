#pragma once

#include <limits>
#include <span>
#include <vector>

#include "wgk/kernel.hpp"

namespace wgk::bench {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// GPU seconds a call: the median of several batches of back-to-back calls, after a batch of
/// warm-up. A call that takes longer than `give_up_seconds` is timed just once.
double time_call(const PreparedCall& call, double batch_seconds, double give_up_seconds = never);

double median(std::vector<double> values);
double geometric_mean(std::span<const double> values);

}  // namespace wgk::bench
