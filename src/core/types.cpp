#include "wgk/types.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/storage.hpp"
#include "wgk/value.hpp"

namespace wgk {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::size_t host_bytes;
  std::size_t gpu_bytes;
  std::string_view wgsl;
  int onnx_code;
};

// In the order of the enumeration.
constexpr std::array<DTypeFacts, dtype_count> dtype_facts{{{"float32", 4, 4, "f32", 1},
                                                           {"float16", 2, 2, "f16", 10},
                                                           {"bfloat16", 2, 2, "u32", 16},
                                                           {"int8", 1, 4, "i32", 3},
                                                           {"int16", 2, 4, "i32", 5},
                                                           {"int32", 4, 4, "i32", 6},
                                                           {"int64", 8, 8, "vec2<u32>", 7},
                                                           {"uint8", 1, 4, "u32", 2},
                                                           {"uint32", 4, 4, "u32", 12},
                                                           {"uint64", 8, 8, "vec2<u32>", 13},
                                                           {"bool", 1, 4, "u32", 9},
                                                           {"uint16", 2, 4, "u32", 4}}};

const DTypeFacts& facts(DType dtype) { return dtype_facts.at(static_cast<std::size_t>(dtype)); }

template <class Key, class Member>
std::optional<DType> find_dtype(const Key& key, Member member) {
  const auto found = std::ranges::find(dtype_facts, key, member);
  return found == dtype_facts.end()
             ? std::nullopt
             : std::optional(static_cast<DType>(found - dtype_facts.begin()));
}

// Manifests count in doubles, which are exact up to here.
constexpr std::int64_t max_elements = std::int64_t{1} << 53;

}  // namespace

std::string_view to_string(DType dtype) { return facts(dtype).name; }
std::size_t size_of(DType dtype) { return facts(dtype).host_bytes; }
std::uint64_t gpu_bytes(DType dtype) { return facts(dtype).gpu_bytes; }
std::vector<std::string> dtype_names() {
  std::vector<std::string> names(dtype_count);
  std::ranges::transform(dtype_facts, names.begin(), &DTypeFacts::name);
  return names;
}

std::string_view wgsl_element(DType dtype) { return facts(dtype).wgsl; }
int onnx_code(DType dtype) { return facts(dtype).onnx_code; }

std::optional<DType> parse_dtype(std::string_view name) {
  return find_dtype(name, &DTypeFacts::name);
}
std::optional<DType> from_onnx_code(std::int64_t code) {
  return find_dtype(code, &DTypeFacts::onnx_code);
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
