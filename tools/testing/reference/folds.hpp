#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

// Operators for `fold` that more than one family uses.
namespace wgk::testing {

/// A sum, and the sum of its terms' magnitudes.
struct Total {
  using Input = double;
  struct State {
    double sum = 0;
    double magnitude = 0;

    /// What a float32 sum may be off by for the part that cancels: about 64 roundings of it.
    [[nodiscard]] double allowance() const {
      return std::isfinite(magnitude) ? 4e-6 * (magnitude - std::abs(sum)) : 0;
    }
  };

  static State start(std::size_t /*output*/) { return {}; }
  static void add(State& state, double value, std::size_t /*position*/) {
    merge(state, {value, std::abs(value)});
  }
  static void merge(State& state, const State& later) {
    state.sum += later.sum;
    state.magnitude += later.magnitude;
  }
};

/// The sum of exponentials, as exp(peak) * (1 + excess). Any NaN makes `excess` NaN.
struct Exponentials {
  using Input = double;
  struct State {
    double peak = -std::numeric_limits<double>::infinity();
    double excess = -1;
  };

  static State start(std::size_t /*output*/) { return {}; }
  static void add(State& state, double value, std::size_t /*position*/) {
    merge(state, {value, 0});
  }
  static void merge(State& state, const State& later) {
    if (later.peak > state.peak) {
      state = {later.peak, later.excess + ((1 + state.excess) * std::exp(state.peak - later.peak))};
    } else if (later.peak == state.peak) {
      state.excess += 1 + later.excess;  // Equal infinities have no difference.
    } else {
      state.excess += (1 + later.excess) * std::exp(later.peak - state.peak);
    }
  }
};

/// The sum of squared distances from a centre for each output, or from 0 without centres.
struct Squares {
  using Input = double;
  struct State {
    double centre = 0;
    double sum = 0;
  };

  [[nodiscard]] State start(std::size_t output) const {
    return {centres == nullptr ? 0 : centres[output]};
  }
  static void add(State& state, double value, std::size_t /*position*/) {
    state.sum += (value - state.centre) * (value - state.centre);
  }
  static void merge(State& state, const State& later) { state.sum += later.sum; }

  const double* centres = nullptr;
};

}  // namespace wgk::testing
