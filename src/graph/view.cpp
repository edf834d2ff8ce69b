#include "graph/view.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/fail.hpp"

namespace wgk::graph {

View View::dense(Shape shape) {
  std::ignore = element_count(shape);
  Ints strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return {std::move(shape), std::move(strides)};
}

bool View::is_dense() const {
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != stride) {
      return false;
    }
  }
  return true;
}

std::int64_t View::distinct_count() const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    count *= strides[axis] == 0 ? std::min<std::int64_t>(shape[axis], 1) : shape[axis];
  }
  return count;
}

bool View::steps_backwards() const {
  return std::ranges::any_of(strides, [](std::int64_t stride) { return stride < 0; });
}

std::pair<std::int64_t, std::int64_t> View::span() const {
  std::pair ends(offset, offset + 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? ends.first : ends.second) += strides[axis] * (shape[axis] - 1);
  }
  return ends;
}

View View::permuted(const Ints& order) const {
  View result = *this;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = shape[order[axis]];
    result.strides[axis] = strides[order[axis]];
  }
  return result;
}

View View::broadcast(const Shape& to) const {
  View result{to, Ints(to.size()), offset};
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t length = shape[shape.size() - back];
    if (back > to.size() || (length != 1 && length != to[to.size() - back])) {
      fail(ErrorCode::invalid_argument, "shape {} does not broadcast to {}", to_string(shape),
           to_string(to));
    }
    result.strides[to.size() - back] = strides[shape.size() - back];
  }
  std::ignore = result.count();
  return result;
}

View View::sliced(std::size_t axis, std::int64_t first, std::int64_t length,
                  std::int64_t step) const {
  View result = *this;
  result.offset += length == 0 ? 0 : first * strides[axis];
  result.shape[axis] = length;
  result.strides[axis] = length <= 1 ? 0 : strides[axis] * step;
  return result;
}

// An index into `inner` has a digit for each of its axes. Strides remain strides if no digit ever
// carries into the next.
std::optional<View> View::over(const View& inner) const {
  View result{shape, Ints(shape.size()), inner.offset};
  if (count() == 0) {
    return result;
  }
  View digits = inner;
  collapse({&digits, 1});
  std::int64_t place = 1;
  for (std::size_t digit = digits.shape.size(); digit-- > 0; place *= digits.shape[digit]) {
    const std::int64_t base = digits.shape[digit];
    std::int64_t least = offset / place % base;
    std::int64_t most = least;
    result.offset += least * digits.strides[digit];
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t step = strides[axis] / place % base;
      (step < 0 ? least : most) += step * (shape[axis] - 1);
      result.strides[axis] += step * digits.strides[digit];
    }
    if (least < 0 || most >= base) {
      return std::nullopt;
    }
  }
  return result;
}

void collapse(std::span<View> views) {
  const Shape shape = views.front().shape;
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      continue;
    }
    const bool joins = kept > 0 && std::ranges::all_of(views, [&](const View& view) {
                         return view.strides[kept - 1] == view.strides[axis] * shape[axis];
                       });
    kept += joins ? 0 : 1;
    for (View& view : views) {
      view.shape[kept - 1] = shape[axis] * (joins ? view.shape[kept - 1] : 1);
      view.strides[kept - 1] = view.strides[axis];
    }
  }
  for (View& view : views) {
    view.shape.resize(std::max<std::size_t>(kept, 1), 1);
    view.strides.resize(view.shape.size());
  }
}

Ints counting(std::size_t count) {
  constexpr std::size_t max_positions = std::size_t{1} << 24U;
  if (count > max_positions) {
    fail(ErrorCode::limit_exceeded, "{} positions are over the limit of {}", count, max_positions);
  }
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Ints inverse(const Ints& order) {
  Ints places(order.size());
  for (std::int64_t place = 0; const std::int64_t axis : order) {
    places[axis] = place++;
  }
  return places;
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  Shape result = first.size() >= second.size() ? first : second;
  const Shape& shorter = first.size() >= second.size() ? second : first;
  auto length = result.end() - static_cast<std::ptrdiff_t>(shorter.size());
  for (const std::int64_t other : shorter) {
    if (*length != other && *length != 1 && other != 1) {
      fail(ErrorCode::invalid_argument, "shapes {} and {} do not broadcast", to_string(first),
           to_string(second));
    }
    *length = other == 1 ? *length : other;
    ++length;
  }
  return result;
}

}  // namespace wgk::graph
