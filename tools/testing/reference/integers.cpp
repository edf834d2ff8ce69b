#include "core/elements.hpp"
#include "core/fail.hpp"
#include "testing/reference/families.hpp"
#include "testing/reference/fold.hpp"

namespace wgk::testing {
namespace {

__extension__ using Wide = __int128;

/// Totals stop at sizes where the answer has long since saturated, so that nothing overflows.
constexpr Wide far = Wide{1} << 63U;

Wide whole_square_root(Wide square) {
  Wide root = 0;
  for (Wide bit = far; bit > 0 && root < far; bit /= 2) {
    root += (root + bit) * (root + bit) <= square ? bit : 0;
  }
  return root;
}

struct Exact {
  using Input = Key;
  using State = Wide;

  [[nodiscard]] Wide start(std::size_t /*output*/) const {
    if (reducer == Reducer::max || reducer == Reducer::min) {
      return reducer == Reducer::max ? -far : 2 * far;
    }
    return reducer == Reducer::prod ? 1 : 0;
  }

  void add(Wide& total, Key key, std::size_t /*position*/) const {
    const Wide value = Wide{key} - zero_key;
    if (reducer == Reducer::l2 || reducer == Reducer::sum_square) {
      merge(total, value * value);
    } else {
      merge(total, reducer == Reducer::l1 && value < 0 ? -value : value);
    }
  }

  void merge(Wide& total, Wide later) const {
    if (reducer == Reducer::max || reducer == Reducer::min) {
      total = reducer == Reducer::max ? std::max(total, later) : std::min(total, later);
    } else if (reducer == Reducer::prod) {
      total = std::clamp(total * later, -far, +far);
    } else {
      total += total > 0 ? std::min(later, (far * far) - total) : later;
    }
  }

  Reducer reducer;
  Key zero_key;
};

}  // namespace

void reduce_integers(const HostTensor& x, const Reduction& layout, Reducer reducer, HostTensor& y) {
  if (reducer == Reducer::log_sum || reducer == Reducer::log_sum_exp) {
    fail(ErrorCode::unsupported, "this reduction has no reference for {}", to_string(x.dtype));
  }
  Exact exact{reducer, 0};
  load(zeros(x.dtype, {}), 0, std::span{&exact.zero_key, 1});
  const Wide divisor = reducer == Reducer::mean ? std::max<Wide>(layout.reduced.count(), 1) : 1;
  fold(x, layout, exact, [&](std::size_t output, Wide total) {
    const Wide answer = reducer == Reducer::l2 ? whole_square_root(total) : total / divisor;
    visit_dtype(y.dtype, [&]<class T>(T) {
      if constexpr (std::integral<T>) {
        using Limits = std::numeric_limits<T>;
        elements<T>(y)[output] =
            static_cast<T>(std::clamp<Wide>(answer, Limits::lowest(), Limits::max()));
      }
    });
  });
}

}  // namespace wgk::testing
