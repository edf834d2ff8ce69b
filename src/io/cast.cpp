#include "io/cast.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/elements.hpp"

namespace wgk::io {
namespace {

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

template <class To, class From>
std::optional<To> converted(From element) {
  if constexpr (Integer<To> && Integer<From>) {
    return std::in_range<To>(element) ? std::optional(static_cast<To>(element)) : std::nullopt;
  } else {
    const double value = to_double(element);
    const To nearest = from_double<To>(value);
    bool holds = false;
    if constexpr (FloatElement<To>) {
      holds = std::isinf(to_double(nearest)) == std::isinf(value);
    } else {
      // The largest 64-bit integers round up to a double that their type lacks.
      holds = to_double(nearest) == value && value < to_double(std::numeric_limits<To>::max()) + 1;
    }
    return holds ? std::optional(nearest) : std::nullopt;
  }
}

/// Returns how many it converted before one that `To` cannot hold.
template <class To, class From>
std::size_t convert_all(std::span<const From> from, std::span<To> to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::optional<To> element = converted<To>(from[i]);
    if (!element) {
      return i;
    }
    to[i] = *element;
  }
  return from.size();
}

}  // namespace

HostTensor checked_cast(const Source& source, const HostTensor& raw, std::optional<DType> from,
                        DType to) {
  HostTensor result = zeros(to, raw.shape);
  const auto convert = [&]<class From>(From) {
    return visit_dtype(
        to, [&]<class To>(To) { return convert_all(elements<From>(raw), elements<To>(result)); });
  };
  const std::size_t done = from ? visit_dtype(*from, convert) : convert(double{});
  if (std::cmp_less(done, element_count(raw.shape))) {
    source.refuse(
        fmt::format("element {} is {}, which {} cannot hold", done,
                    from ? element_text(raw, done) : fmt::to_string(elements<double>(raw)[done]),
                    to_string(to)));
  }
  return result;
}

}  // namespace wgk::io
