#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "wgk/types.hpp"

namespace wgk::testing {

using HostTensors = std::map<std::string, HostTensor, std::less<>>;
using TensorReaders = std::map<std::string, std::function<HostTensor()>, std::less<>>;

/// What a file's lists of values may hold in all, with each `$ref` counted again.
inline constexpr std::size_t max_listed_values = std::size_t{1} << 24U;

/// A number from a case file. 64-bit integers do not fit a double, so they are kept beside it.
struct Number {
  double real = 0;
  std::optional<std::uint64_t> integer_bits;  ///< Two's complement, if written as an integer.
};

/// A recipe for a tensor's elements, as docs/testing.md describes. The default is unit noise.
struct Data {
  enum class Kind { values, cycle, linspace, waves, normal, uniform, randint, bits };
  enum class Order { as_made, ascending, descending };
  struct Sprinkle {
    Number value;
    double share = 0;
  };

  Kind kind = Kind::normal;
  std::vector<Number> values;  ///< For `values` and `cycle`.
  std::optional<Number> min;   ///< Also where `linspace` starts.
  std::optional<Number> max;
  std::uint64_t seed = 0;
  double scale = 1;
  double offset = 0;
  double sin_step = 0;
  double cos_step = 0;
  double quantum = 0;  ///< `waves` rounds to multiples of this, if it is not 0.

  // Applied in this order.
  std::vector<Sprinkle> sprinkles;
  Order order = Order::as_made;
  std::vector<std::pair<std::int64_t, Number>> set;
};

/// The same on any number of threads. `Data::order` sorts along `axis`.
HostTensor generate(const plan::TensorType& type, const Data& data, std::int64_t axis = -1);

}  // namespace wgk::testing
