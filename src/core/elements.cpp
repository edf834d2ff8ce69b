#include "core/elements.hpp"

#include <fmt/format.h>

#include <utility>

namespace wgk {
namespace {

/// The shortest decimal that rounds to the same 16-bit float.
template <HalfElement T>
std::string half_text(T element) {
  const double value = to_float(element);
  for (int digits = 1; digits <= 5 && std::isfinite(value); ++digits) {
    const double shortened = std::stod(fmt::format("{:.{}g}", value, digits));
    if (from_double<T>(shortened).bits == element.bits) {
      return fmt::format("{}", shortened);
    }
  }
  return fmt::format("{}", value);
}

template <class To, class From>
To converted(From element) {
  constexpr bool both_integers = std::integral<To> && std::integral<From> &&
                                 !std::same_as<To, bool> && !std::same_as<From, bool>;
  if constexpr (both_integers) {
    using Limits = std::numeric_limits<To>;
    if (std::in_range<To>(element)) {
      return static_cast<To>(element);
    }
    return element > 0 ? Limits::max() : Limits::lowest();
  } else {
    return from_double<To>(to_double(element));
  }
}

}  // namespace

HostTensor zeros(DType dtype, Shape shape) {
  const auto count = static_cast<std::size_t>(element_count(shape));
  return {dtype, std::move(shape), std::vector<std::byte>(count * size_of(dtype))};
}

double element_as_double(const HostTensor& tensor, std::size_t index) {
  return visit_dtype(tensor.dtype,
                     [&]<class T>(T) { return to_double(elements<T>(tensor)[index]); });
}

std::string element_text(const HostTensor& tensor, std::size_t index) {
  return visit_dtype(tensor.dtype, [&]<class T>(T) {
    if constexpr (HalfElement<T>) {
      return half_text(elements<T>(tensor)[index]);
    } else {
      return fmt::format("{}", elements<T>(tensor)[index]);
    }
  });
}

HostTensor cast(const HostTensor& tensor, DType dtype) {
  if (tensor.dtype == dtype) {
    return tensor;
  }
  HostTensor result = zeros(dtype, tensor.shape);
  visit_dtype(tensor.dtype, [&]<class From>(From) {
    visit_dtype(dtype, [&]<class To>(To) {
      const From* source = elements<From>(tensor).data();
      for (To& element : elements<To>(result)) {
        element = converted<To>(*source++);
      }
    });
  });
  return result;
}

}  // namespace wgk
