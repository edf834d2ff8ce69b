#pragma once

#include <limits>
#include <vector>

#include "core/elements.hpp"
#include "testing/data.hpp"

namespace wgk::testing {

using Numbers = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// `numbers`, repeated to fill the shape.
inline HostTensor filled(const Shape& shape, const Numbers& numbers, DType dtype = DType::float32) {
  Data data{.kind = Data::Kind::cycle};
  for (const double number : numbers) {
    data.values.push_back({number});
  }
  return generate({dtype, shape}, data);
}

inline HostTensor row(const Numbers& numbers, DType dtype = DType::float32) {
  return filled({std::ssize(numbers)}, numbers, dtype);
}

inline Numbers numbers_in(const HostTensor& tensor) {
  Numbers numbers(tensor.bytes.size() / size_of(tensor.dtype));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = element_as_double(tensor, i);
  }
  return numbers;
}

}  // namespace wgk::testing
