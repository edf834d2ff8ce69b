#include "graph/graph.hpp"

#include <fmt/format.h>

namespace wgk::graph {

std::optional<DType> host_type(std::int64_t code) {
  return code == float64_code ? float64 : from_onnx_code(code);
}

std::string onnx_type_name(std::int64_t code) {
  static const std::map<std::int64_t, std::string_view> others{
      {8, "string"},        {11, "float64"},
      {14, "complex64"},    {15, "complex128"},
      {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
      {19, "float8e5m2"},   {20, "float8e5m2fnuz"},
      {21, "uint4"},        {22, "int4"},
      {23, "float4e2m1"},   {24, "float8e8m0"},
      {25, "uint2"},        {26, "int2"}};
  if (const std::optional<DType> dtype = from_onnx_code(code)) {
    return std::string(to_string(*dtype));
  }
  return others.contains(code) ? std::string(others.at(code)) : fmt::format("number {}", code);
}

ConstantPtr make_constant(TensorType type, std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return std::make_shared<const Constant>(Constant{std::move(type), *owner, owner});
}

}  // namespace wgk::graph
