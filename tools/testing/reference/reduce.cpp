#include <functional>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "testing/reference.hpp"
#include "testing/reference/families.hpp"
#include "testing/reference/fold.hpp"
#include "testing/reference/folds.hpp"

namespace wgk::testing {
namespace {

/// A fold of one number, where `lift` makes an element into a term.
template <class T, class Lift, class Combine>
struct Plain {
  using Input = double;
  using State = T;

  [[nodiscard]] State start(std::size_t /*output*/) const { return identity; }
  void add(State& state, double value, std::size_t /*position*/) const {
    merge(state, lift(value));
  }
  void merge(State& state, State later) const { state = combine(state, later); }

  T identity;
  Lift lift;
  Combine combine;
};

template <class T>
auto plain(T identity, auto lift, auto combine) {
  return Plain<T, decltype(lift), decltype(combine)>{identity, lift, combine};
}

/// Folds x into an output.
class Job {
 public:
  Job(const HostTensor& x, Reduction layout, Expected& y)
      : x_(x), layout_(std::move(layout)), y_(y) {}

  [[nodiscard]] std::size_t length() const { return layout_.reduced.count(); }

  void run(const auto& op, const auto& answer) {
    fold(x_, layout_, op,
         [&](std::size_t output, const auto& state) { put(output, answer(state)); });
  }

  /// `answer(total)` gives the answer and its allowance.
  void run_with_allowance(const auto& answer) {
    y_.allowance = unset_floats(y_.type.shape);
    fold(x_, layout_, Total{}, [&](std::size_t output, const Total::State& total) {
      const auto [value, allowance] = answer(total);
      put(output, value);
      y_.allowance.get()[output] = static_cast<float>(allowance);
    });
  }

 private:
  void put(std::size_t output, double value) {
    y_.approximate.get()[output] = static_cast<float>(value);
  }

  const HostTensor& x_;
  Reduction layout_;
  Expected& y_;
};

void reduce_extreme(Job& job, bool largest) {
  const auto better = [largest](double best, double value) {
    return std::isnan(value) || (largest ? value > best : value < best) ? value : best;
  };
  job.run(plain(largest ? -infinity : infinity, std::identity{}, better), std::identity{});
}

/// A product as mantissa * 2^exponent, since float64 has too little range for long ones.
struct Scaled {
  double mantissa = 1;
  double exponent = 0;

  static Scaled of(double value) { return {value}; }
  Scaled operator*(const Scaled& other) const {
    int shift = 0;
    const double product = mantissa * other.mantissa;
    const double fraction = std::isfinite(product) ? std::frexp(product, &shift) : product;
    return {fraction, exponent + other.exponent + shift};
  }
  [[nodiscard]] double value() const {
    return std::ldexp(mantissa, static_cast<int>(std::clamp(exponent, -999.0, 999.0)));
  }
};

std::pair<double, double> logarithm_of(const Total::State& total) {
  // A sum that is lost in its own rounding has any logarithm, or none.
  const double doubt = total.allowance() == 0 ? 0 : total.allowance() / std::abs(total.sum);
  return {std::log(total.sum), doubt < 1 ? -std::log1p(-doubt) : infinity};
}

void reduce_floats(Job& job, Reducer reducer) {
  const auto length = static_cast<double>(job.length());
  const double divisor = reducer == Reducer::mean ? length : 1;
  switch (reducer) {
    case Reducer::prod:
      return job.run(plain(Scaled{}, Scaled::of, std::multiplies{}), std::mem_fn(&Scaled::value));
    case Reducer::l1:
      return job.run(Total{}, [](const Total::State& total) { return total.magnitude; });
    case Reducer::l2:
    case Reducer::sum_square:
      return job.run(Squares{}, [&](const Squares::State& squares) {
        return reducer == Reducer::l2 ? std::sqrt(squares.sum) : squares.sum;
      });
    case Reducer::log_sum:
      return job.run_with_allowance(logarithm_of);
    case Reducer::log_sum_exp:
      return job.run(Exponentials{}, [](const Exponentials::State& state) {
        return state.peak + std::log1p(state.excess);
      });
    default:
      return job.run_with_allowance([&](const Total::State& total) {
        return std::pair{total.sum / divisor, total.allowance() / std::max(divisor, 1.0)};
      });
  }
}

Tolerance tolerance_for(Reducer reducer, DType dtype, double length) {
  Tolerance tolerance = default_tolerance(dtype);
  // Nothing is flushed, so a subnormal answer may be off by one step alone.
  if (dtype != DType::float16) {
    tolerance.absolute = dtype == DType::float32 ? 0x1p-149 : 0x1p-133;
  }
  switch (reducer) {
    case Reducer::prod:
      // Every factor adds a rounding, in whatever order they are taken.
      tolerance.relative += std::min(length * 0x1p-24, 0.01);
      break;
    case Reducer::log_sum:
    case Reducer::log_sum_exp:
      tolerance.absolute += cancellation_allowance(dtype);
      break;
    default:
      break;
  }
  return tolerance;
}

std::vector<bool> reduced_axes(const Operands& operands, const Shape& shape) {
  const std::vector<std::int64_t> axes = operands.integers("axes");
  std::vector<bool> is_reduced(shape.size(),
                               axes.empty() && operands.integer("noop_with_empty_axes", 0) == 0);
  for (const std::int64_t axis : axes) {
    is_reduced[normalize_axis(axis, shape)] = true;
  }
  return is_reduced;
}

}  // namespace

Expectation reduce(const Operands& operands, Reducer reducer) {
  const HostTensor& x = operands.input("x");
  const std::vector<bool> is_reduced = reduced_axes(operands, x.shape);
  const Shape shape = reduced_shape(x.shape, is_reduced, operands.integer("keepdims", 1) != 0);
  Expectation result;
  Expected& y = result.outputs["y"] =
      is_float(x.dtype) ? approximate_output(x.dtype, shape) : exact_output(x.dtype, shape);
  const Reduction layout(x.shape, is_reduced);
  Job job(x, layout, y);
  if (!is_float(x.dtype)) {
    reduce_integers(x, layout, reducer, *y.exact);
  } else if (reducer == Reducer::max || reducer == Reducer::min) {
    reduce_extreme(job, reducer == Reducer::max);
    y.tolerance = {};
  } else {
    reduce_floats(job, reducer);
    y.tolerance = tolerance_for(reducer, x.dtype, static_cast<double>(job.length()));
  }
  return result;
}

}  // namespace wgk::testing
