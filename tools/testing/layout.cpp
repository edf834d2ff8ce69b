#include "testing/layout.hpp"

#include <bit>

#include "core/elements.hpp"
#include "core/fail.hpp"

namespace wgk::testing {
namespace {

constexpr Key zero_key = Key{1} << 63U;

template <class T>
Key key_of(T element) {
  if constexpr (FloatElement<T>) {
    const double value = to_double(element);
    const Key magnitude = std::bit_cast<Key>(std::abs(value));
    const Key ordered = value < 0 ? zero_key - magnitude : zero_key + magnitude;
    return std::isnan(value) ? nan_key : ordered;
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<Key>(std::int64_t{element}) + zero_key;
  } else {
    return element;
  }
}

}  // namespace

std::size_t count_of(const Shape& shape) { return static_cast<std::size_t>(element_count(shape)); }

std::size_t normalize_axis(std::int64_t axis, const Shape& shape) {
  const auto rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::invalid_argument, "axis {} lies outside shape {}", axis, to_string(shape));
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Lines::Lines(const Shape& shape, std::size_t axis)
    : length(static_cast<std::size_t>(shape.at(axis))) {
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) {
      (other < axis ? outer : inner) *= static_cast<std::size_t>(shape[other]);
    }
  }
}

void Axes::append(std::size_t length, std::size_t stride) {
  count_ *= length;
  if (length == 1) {
    return;
  }
  if (!axes_.empty() && axes_.back().stride == length * stride) {
    axes_.back() = {axes_.back().length * length, stride};
  } else {
    axes_.push_back({length, stride});
  }
}

std::size_t Axes::offset(std::size_t index) const {
  std::size_t total = 0;
  for (std::size_t axis = axes_.size(); axis-- > 1;) {
    total += index % axes_[axis].length * axes_[axis].stride;
    index /= axes_[axis].length;
  }
  return axes_.empty() ? 0 : total + (index * axes_.front().stride);
}

Reduction::Reduction(const Shape& shape, const std::vector<bool>& is_reduced) {
  std::size_t end = shape.size();
  while (end > 0 && (!is_reduced[end - 1] || shape[end - 1] == 1)) {
    inner *= static_cast<std::size_t>(shape[--end]);
  }
  for (std::size_t axis = 0; axis < end; ++axis) {
    const Lines lines(shape, axis);
    (is_reduced[axis] ? reduced : outer).append(lines.length, lines.inner);
  }
}

Reduction Reduction::over(const Shape& shape, std::size_t first, std::size_t last) {
  std::vector<bool> is_reduced(shape.size());
  for (std::size_t axis = first; axis <= last; ++axis) {
    is_reduced[axis] = true;
  }
  return {shape, is_reduced};
}

Shape reduced_shape(const Shape& shape, const std::vector<bool>& is_reduced, bool keep_dimensions) {
  Shape result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!is_reduced[axis] || keep_dimensions) {
      result.push_back(is_reduced[axis] ? 1 : shape[axis]);
    }
  }
  return result;
}

void load(const HostTensor& tensor, std::size_t first, std::span<double> values) {
  visit_dtype(tensor.dtype, [&]<class T>(T) {
    const T* source = elements<T>(tensor).data() + first;
    for (double& value : values) {
      value = to_double(*source++);
    }
  });
}

void load(const HostTensor& tensor, std::size_t first, std::span<Key> keys) {
  visit_dtype(tensor.dtype, [&]<class T>(T) {
    const T* source = elements<T>(tensor).data() + first;
    for (Key& key : keys) {
      key = key_of(*source++);
    }
  });
}

}  // namespace wgk::testing
