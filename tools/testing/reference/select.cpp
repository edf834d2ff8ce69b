#include <cstring>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "testing/reference/families.hpp"
#include "testing/reference/fold.hpp"

namespace wgk::testing {
namespace {

/// Lower is better, and then earlier.
struct Candidate {
  Key rank = 0;
  std::size_t position = 0;

  bool operator<(const Candidate& other) const {
    return rank != other.rank ? rank < other.rank : position < other.position;
  }
};

/// A scan that keeps the first element until a later one beats it.
struct Scan {
  using Input = Key;
  struct State {
    std::optional<Candidate> best;
    bool starts_with_nan = false;
  };

  static State start(std::size_t /*output*/) { return {}; }
  void add(State& state, Key key, std::size_t position) const {
    if (has_nan && key == nan_key) {
      state.starts_with_nan = state.starts_with_nan || position == 0;
    } else {
      offer(state, {largest ? ~key : key, position});
    }
  }
  void merge(State& state, const State& later) const {
    if (later.best) {
      offer(state, *later.best);
    }
  }
  void offer(State& state, const Candidate& later) const {
    if (!state.best || later.rank < state.best->rank || (last && later.rank == state.best->rank)) {
      state.best = later;
    }
  }

  bool largest;
  bool last;
  bool has_nan;
};

/// Gathers candidates, and cuts them back to the best k whenever there are too many.
struct Best {
  using Input = Key;
  struct State {
    std::vector<Candidate> candidates;
    std::optional<Key> to_beat;
  };

  static State start(std::size_t /*output*/) { return {}; }
  void add(State& state, Key key, std::size_t position) const {
    const Key rank = largest ? ~key : key;
    if (state.to_beat && rank >= *state.to_beat) {
      return;
    }
    state.candidates.push_back({rank, position});
    if (state.candidates.size() >= (2 * k) + 8) {
      cut(state);
    }
  }
  void merge(State& state, const State& later) const {
    state.candidates.insert(state.candidates.end(), later.candidates.begin(),
                            later.candidates.end());
  }
  void cut(State& state) const {
    const auto kth = state.candidates.begin() + static_cast<std::ptrdiff_t>(k - 1);
    std::nth_element(state.candidates.begin(), kth, state.candidates.end());
    state.to_beat = kth->rank;
    state.candidates.resize(k);
  }

  bool largest;
  std::size_t k;
};

}  // namespace

Expectation arg_extreme(const Operands& operands, bool largest) {
  const HostTensor& x = operands.input("x");
  const std::size_t axis = operands.axis(0);
  if (x.shape[axis] == 0) {
    fail(ErrorCode::invalid_argument, "axis {} of shape {} is empty", axis, to_string(x.shape));
  }
  std::vector<bool> is_reduced(x.shape.size());
  is_reduced[axis] = true;
  Expectation result;
  Expected& y = result.outputs["y"] = exact_output(
      DType::int64, reduced_shape(x.shape, is_reduced, operands.integer("keepdims", 1) != 0));
  const Scan scan{largest, operands.integer("select_last_index", 0) != 0, is_float(x.dtype)};
  fold(x, {x.shape, is_reduced}, scan, [&](std::size_t output, const Scan::State& state) {
    elements<std::uint64_t>(*y.exact)[output] = state.starts_with_nan ? 0 : state.best->position;
  });
  return result;
}

Expectation top_k(const Operands& operands) {
  const HostTensor& x = operands.input("x");
  const std::size_t axis = operands.axis(-1);
  const std::int64_t k = operands.integer("k", -1);
  if (k < 0 || k > x.shape[axis]) {
    fail(ErrorCode::invalid_argument, "k is {}, but the axis has length {}", k, x.shape[axis]);
  }
  Shape shape = x.shape;
  shape[axis] = k;
  Expectation result;
  HostTensor& values = *(result.outputs["values"] = exact_output(x.dtype, shape)).exact;
  HostTensor& indices = *(result.outputs["indices"] = exact_output(DType::int64, shape)).exact;
  if (k == 0) {
    return result;
  }
  if (operands.integer("sorted", 1) == 0) {
    result.unordered_axis = axis;
  }
  const Lines from(x.shape, axis);
  const Lines to(shape, axis);
  const std::size_t size = size_of(x.dtype);
  const Best best{operands.integer("largest", 1) != 0, to.length};
  fold(x, Reduction::over(x.shape, axis, axis), best, [&](std::size_t line, Best::State& state) {
    best.cut(state);
    std::sort(state.candidates.begin(), state.candidates.end());
    const std::size_t start = from.at(line, 0);
    std::size_t slot = to.at(line, 0);
    for (const Candidate& winner : state.candidates) {
      elements<std::uint64_t>(indices)[slot] = winner.position;
      std::memcpy(&values.bytes[slot * size],
                  &x.bytes[(start + (winner.position * from.inner)) * size], size);
      slot += to.inner;
    }
  });
  return result;
}

}  // namespace wgk::testing
