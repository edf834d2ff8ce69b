#include <functional>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "testing/reference/families.hpp"
#include "testing/reference/fold.hpp"
#include "testing/reference/folds.hpp"

namespace wgk::testing {
namespace {

/// Reads a tensor as if it were broadcast, right-aligned, to `shape`.
class Broadcast {
 public:
  Broadcast(const HostTensor& tensor, const Shape& shape) : values_(count_of(tensor.shape)) {
    load(tensor, 0, values_);
    Shape padded = tensor.shape;
    padded.insert(padded.begin(), shape.size() - std::min(shape.size(), padded.size()), 1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (padded.size() > shape.size() || (padded[axis] != 1 && padded[axis] != shape[axis])) {
        fail(ErrorCode::invalid_argument, "shape {} does not broadcast to {}",
             to_string(tensor.shape), to_string(shape));
      }
      axes_.append(static_cast<std::size_t>(shape[axis]),
                   padded[axis] == 1 ? 0 : Lines(padded, axis).inner);
    }
  }

  /// Replaces each of `values`, the elements from `first` on, with `combine(value, ours)`.
  void apply(std::size_t first, std::span<double> values, const auto& combine) const {
    const std::size_t run = axes_.run_length();
    const std::size_t stride = axes_.run_stride();
    for (std::size_t i = 0; i < values.size();) {
      const std::size_t end = std::min(values.size(), i + run - ((first + i) % run));
      for (std::size_t from = axes_.offset(first + i); i < end; ++i, from += stride) {
        values[i] = combine(values[i], values_[from]);
      }
    }
  }

 private:
  std::vector<double> values_;
  Axes axes_;
};

/// Rounds as a 16-bit type does between the steps of ONNX's function body.
void round_if_half(DType dtype, std::span<double> values) {
  if (dtype == DType::float16) {
    std::ranges::transform(values, values.begin(),
                           [](double v) { return to_float(to_float16(v)); });
  } else if (dtype == DType::bfloat16) {
    std::ranges::transform(values, values.begin(),
                           [](double v) { return to_float(to_bfloat16(v)); });
  }
}

struct Statistics {
  std::size_t width = 0;
  std::vector<double> means;
  std::vector<double> inverse_deviations;
  Expectation outputs;
};

Statistics statistics_of(const Operands& operands, bool centred, std::size_t last_axis) {
  const HostTensor& x = operands.input("x");
  const std::size_t axis = operands.axis(-1);
  const double epsilon = static_cast<float>(operands.real("epsilon", 1e-5));
  const Reduction rows = Reduction::over(x.shape, axis, last_axis);
  const auto width = static_cast<double>(rows.reduced.count());
  Shape shape = x.shape;
  std::fill_n(&shape[axis], last_axis + 1 - axis, 1);
  Statistics result{rows.reduced.count(), std::vector<double>(rows.outputs()),
                    std::vector<double>(rows.outputs())};
  if (centred) {
    Expected& mean = result.outputs.outputs["mean"] = approximate_output(DType::float32, shape);
    mean.tolerance.absolute += cancellation_allowance(DType::float32);
    mean.allowance = unset_floats(shape);
    fold(x, rows, Total{}, [&](std::size_t row, const Total::State& total) {
      result.means[row] = total.sum / width;
      mean.approximate.get()[row] = static_cast<float>(result.means[row]);
      mean.allowance.get()[row] = static_cast<float>(total.allowance() / std::max(width, 1.0));
    });
  }
  Expected& inverse = result.outputs.outputs["invStdDev"] =
      approximate_output(DType::float32, shape);
  fold(x, rows, Squares{result.means.data()}, [&](std::size_t row, const Squares::State& squares) {
    result.inverse_deviations[row] = 1 / std::sqrt((squares.sum / width) + epsilon);
    inverse.approximate.get()[row] = static_cast<float>(result.inverse_deviations[row]);
  });
  return result;
}

}  // namespace

Expectation normalize(const Operands& operands, bool centred) {
  const HostTensor& x = operands.input("x");
  const Broadcast scale(operands.input("scale"), x.shape);
  std::optional<Broadcast> bias;
  if (operands.inputs.contains("b")) {
    bias.emplace(operands.input("b"), x.shape);
  }
  Statistics statistics = statistics_of(operands, centred, x.shape.size() - 1);
  const DType dtype = operands.input("scale").dtype;
  Expected& y = statistics.outputs.outputs["y"] = approximate_output(dtype, x.shape);
  y.tolerance.absolute += cancellation_allowance(dtype);

  for_each_chunk(x, [&](std::size_t first, std::span<double> values) {
    std::size_t row = first / statistics.width;
    std::size_t column = first % statistics.width;
    for (double& value : values) {
      value = (value - statistics.means[row]) * statistics.inverse_deviations[row];
      if (++column == statistics.width) {
        column = 0;
        ++row;
      }
    }
    round_if_half(dtype, values);
    scale.apply(first, values, std::multiplies{});
    if (bias) {
      round_if_half(dtype, values);
      bias->apply(first, values, std::plus{});
    }
    std::ranges::transform(values, y.approximate.get() + first, from_double<float>);
  });
  return std::move(statistics.outputs);
}

Expectation standardise(const Operands& operands) {
  const HostTensor& x = operands.input("x");
  const Lines lines(x.shape, operands.axis(-1));
  const Statistics statistics = statistics_of(operands, true, operands.axis(-1));
  Expectation result;
  Expected& y = result.outputs["y"] = approximate_output(x.dtype, x.shape);
  y.tolerance.absolute += cancellation_allowance(x.dtype);
  for_each_chunk(x, [&](std::size_t index, std::span<double> values) {
    for (const double value : values) {
      const std::size_t line =
          index / lines.inner / lines.length * lines.inner + index % lines.inner;
      y.approximate.get()[index++] = from_double<float>((value - statistics.means[line]) *
                                                        statistics.inverse_deviations[line]);
    }
  });
  return result;
}

}  // namespace wgk::testing
