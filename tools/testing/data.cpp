#include "testing/data.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "testing/layout.hpp"
#include "testing/parallel.hpp"
#include "testing/random.hpp"
#include "testing/sort.hpp"

namespace wgk::testing {
namespace {

using Kind = Data::Kind;

template <class T>
T element_of(const Number& number) {
  if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
    const T whole = static_cast<T>(number.integer_bits.value_or(0));
    const bool fits = std::is_signed_v<T> ? (whole > 0) == (number.real > 0) : number.real >= 0;
    if (number.integer_bits && fits) {
      return whole;
    }
  }
  return from_double<T>(number.real);
}

double real_or(const std::optional<Number>& number, double fallback) {
  return number ? number->real : fallback;
}

/// Box and Muller's method. `first` is even, and `values` has room for whole pairs.
void fill_normal(const RandomStream& random, std::size_t first, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const std::uint64_t bits = random.bits(first + i);
    const float above_zero = (static_cast<float>(bits >> 32U) + 0.5F) * 0x1p-32F;
    const float radius = std::sqrt(-2 * std::log(above_zero));
    const float angle =
        static_cast<float>(static_cast<std::int32_t>(bits)) * 0x1p-31F * std::numbers::pi_v<float>;
    values[i] = radius * std::cos(angle);
    values[i + 1] = radius * std::sin(angle);
  }
}

/// The kinds that are formulas over the reals, from element `first` of `count` on.
void fill_reals(const Data& data, std::size_t first, std::size_t count, std::span<double> values) {
  const RandomStream random(data.seed);
  const double low = real_or(data.min, -1);
  const double range = real_or(data.max, 1) - low;
  const auto intervals = static_cast<double>(std::max<std::size_t>(count, 2) - 1);
  if (data.kind == Kind::normal) {
    fill_normal(random, first, values);
  }
  std::size_t index = first;
  for (double& value : values) {
    const auto position = static_cast<double>(index);
    if (data.kind == Kind::uniform) {
      value = low + (range * random.fraction(index));
    } else if (data.kind == Kind::linspace) {
      value = low + (range * position / intervals);
    } else if (data.kind == Kind::waves) {
      value = (std::sin(position * data.sin_step) + std::cos(position * data.cos_step)) / 2;
    }
    value = data.offset + (data.scale * value);
    if (data.quantum != 0) {
      value = std::nearbyint(value / data.quantum) * data.quantum;
    }
    ++index;
  }
}

/// Uniform over the whole numbers from `min` to `max`. For a float type, the default is those that
/// it holds without gaps.
template <class T>
void fill_integers(const Data& data, std::size_t first, std::span<T> out) {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  if constexpr (FloatElement<T>) {
    const double reach = std::same_as<T, float>     ? 0x1p24
                         : std::same_as<T, Float16> ? 0x1p11
                                                    : 0x1p8;
    low = static_cast<std::uint64_t>(from_double<std::int64_t>(real_or(data.min, -reach)));
    high = static_cast<std::uint64_t>(from_double<std::int64_t>(real_or(data.max, reach)));
  } else {
    const auto bound = [](const std::optional<Number>& stated, T fallback) {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      return static_cast<std::uint64_t>(Wide{stated ? element_of<T>(*stated) : fallback});
    };
    low = bound(data.min, std::numeric_limits<T>::lowest());
    high = bound(data.max, std::numeric_limits<T>::max());
  }
  const std::uint64_t choices = high - low + 1;  // 0 stands for 2^64.
  const RandomStream random(data.seed);
  for (T& element : out) {
    const std::uint64_t bits = random.bits(first++);
    const std::uint64_t whole = low + (choices == 0 ? bits : bits % choices);
    if constexpr (FloatElement<T>) {
      element = from_double<T>(static_cast<double>(static_cast<std::int64_t>(whole)));
    } else {
      element = static_cast<T>(whole);
    }
  }
}

template <class T>
void fill_bits(const Data& data, std::size_t first, std::span<T> out) {
  const RandomStream random(data.seed);
  for (T& element : out) {
    const std::uint64_t bits = random.bits(first++);
    if constexpr (HalfElement<T>) {
      element.bits = static_cast<std::uint16_t>(bits);
    } else if constexpr (std::same_as<T, float>) {
      element = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else {
      element = static_cast<T>(std::same_as<T, bool> ? bits & 1U : bits);
    }
  }
}

template <class T>
void fill_cycle(const Data& data, std::size_t first, std::span<T> out) {
  const std::size_t period = data.values.size();
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = i < period ? element_of<T>(data.values[(first + i) % period]) : out[i - period];
  }
}

template <class T>
void fill_formula(const Data& data, std::size_t first, std::size_t count, std::span<T> out) {
  std::array<double, chunk_elements> values{};
  for (std::size_t done = 0; done < out.size(); done += values.size()) {
    const std::size_t size = std::min(values.size(), out.size() - done);
    fill_reals(data, first + done, count, std::span{values}.first(size + (size % 2)));
    for (std::size_t i = 0; i < size; ++i) {
      out[done + i] = from_double<T>(values[i]);
    }
  }
}

template <class T>
void fill_range(const Data& data, std::size_t first, std::size_t count, std::span<T> out) {
  const bool uniform_integers =
      std::integral<T> && data.kind == Kind::uniform && data.min && data.max;
  if (data.kind == Kind::values || data.kind == Kind::cycle) {
    fill_cycle(data, first, out);
  } else if (data.kind == Kind::randint || uniform_integers) {
    fill_integers(data, first, out);
  } else if (data.kind == Kind::bits) {
    fill_bits(data, first, out);
  } else {
    fill_formula(data, first, count, out);
  }
  std::uint64_t stream = ~data.seed;
  for (const Data::Sprinkle& sprinkle : data.sprinkles) {
    const RandomStream random(stream--);
    const T value = element_of<T>(sprinkle.value);
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = random.fraction(first + i) < sprinkle.share ? value : out[i];
    }
  }
}

void check_fits(const Data& data, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  if ((data.kind == Kind::values && std::ssize(data.values) != count) ||
      (data.kind == Kind::cycle && data.values.empty() && count > 0)) {
    fail(ErrorCode::invalid_argument, "shape {} has {} elements, but {} values are given",
         to_string(shape), count, data.values.size());
  }
  for (const auto& [index, value] : data.set) {
    if (index < -count || index >= count) {
      fail(ErrorCode::invalid_argument, "\"set\" names element {}, but shape {} has {}", index,
           to_string(shape), count);
    }
  }
}

}  // namespace

HostTensor generate(const plan::TensorType& type, const Data& data, std::int64_t axis) {
  check_fits(data, type.shape);
  HostTensor tensor = zeros(type.dtype, type.shape);
  const std::size_t count = count_of(type.shape);
  parallel_ranges(count, task_elements, [&](std::size_t begin, std::size_t end) {
    visit_dtype(type.dtype, [&]<class T>(T) {
      fill_range(data, begin, count, elements<T>(tensor).subspan(begin, end - begin));
    });
  });
  if (data.order != Data::Order::as_made && count > 1) {
    sort_lines(tensor, normalize_axis(axis, type.shape), data.order == Data::Order::descending);
  }
  for (const auto& setting : data.set) {
    const auto index = static_cast<std::size_t>(setting.first) + (setting.first < 0 ? count : 0);
    visit_dtype(type.dtype,
                [&]<class T>(T) { elements<T>(tensor)[index] = element_of<T>(setting.second); });
  }
  return tensor;
}

}  // namespace wgk::testing
