#include "testing/reference/families.hpp"
#include "testing/reference/fold.hpp"
#include "testing/reference/folds.hpp"

namespace wgk::testing {

Expectation softmax(const Operands& operands, bool logarithm) {
  const HostTensor& x = operands.input("x");
  const std::size_t axis = operands.axis(-1);
  const Lines lines(x.shape, axis);
  Expected y = approximate_output(x.dtype, x.shape);
  // Each exponential in a logarithm's sum may be flushed.
  const double flushed = static_cast<double>(lines.length) * std::numeric_limits<float>::min();
  y.tolerance.absolute += logarithm ? flushed : 0;
  if (x.bytes.empty()) {
    return {{{"y", y}}};
  }

  struct Shift {
    double peak;
    double log_sum;
  };
  const auto shifts = std::make_unique_for_overwrite<Shift[]>(lines.count());
  fold(x, Reduction::over(x.shape, axis, axis), Exponentials{},
       [&](std::size_t line, const Exponentials::State& state) {
         shifts[line] = {state.peak,
                         std::isfinite(state.peak) ? std::log1p(state.excess) : std::nan("")};
       });

  for_each_chunk(x, [&](std::size_t first, std::span<double> values) {
    std::size_t column = first % lines.inner;
    std::size_t position = first / lines.inner % lines.length;
    const Shift* row = &shifts[first / lines.inner / lines.length * lines.inner];
    float* out = y.approximate.get() + first;
    for (const double value : values) {
      const double log_share = value - row[column].peak - row[column].log_sum;
      *out++ = static_cast<float>(logarithm ? log_share : std::exp(log_share));
      if (++column == lines.inner) {
        column = 0;
        if (++position == lines.length) {
          position = 0;
          row += lines.inner;
        }
      }
    }
  });
  return {{{"y", y}}};
}

}  // namespace wgk::testing
