#include "wgk/types.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "wgk/value.hpp"

namespace wgk {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::size_t host_bytes;
};

// In the order of the enumeration.
constexpr std::array<DTypeFacts, 11> dtype_facts{{{"float32", 4},
                                                  {"float16", 2},
                                                  {"bfloat16", 2},
                                                  {"int8", 1},
                                                  {"int16", 2},
                                                  {"int32", 4},
                                                  {"int64", 8},
                                                  {"uint8", 1},
                                                  {"uint32", 4},
                                                  {"uint64", 8},
                                                  {"bool", 1}}};

// Manifests count in doubles, which are exact up to here.
constexpr std::int64_t max_elements = std::int64_t{1} << 53;

}  // namespace

std::string_view to_string(DType dtype) {
  return dtype_facts.at(static_cast<std::size_t>(dtype)).name;
}

std::size_t size_of(DType dtype) {
  return dtype_facts.at(static_cast<std::size_t>(dtype)).host_bytes;
}

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(dtype_facts, name, &DTypeFacts::name);
  if (found == dtype_facts.end()) {
    return std::nullopt;
  }
  return static_cast<DType>(found - dtype_facts.begin());
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::int64_t element_count(const Shape& shape) {
  std::int64_t nonzero_product = 1;
  bool empty = false;
  for (const std::int64_t dimension : shape) {
    if (dimension < 0) {
      fail(ErrorCode::invalid_argument, "shape {} has a negative dimension", to_string(shape));
    }
    if (dimension > max_elements / nonzero_product) {
      fail(ErrorCode::limit_exceeded, "shape {} has more than 2^53 elements", to_string(shape));
    }
    empty = empty || dimension == 0;
    nonzero_product *= std::max<std::int64_t>(dimension, 1);
  }
  return empty ? 0 : nonzero_product;
}

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

}  // namespace wgk
