#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/op.hpp"

// Arithmetic on shapes, and on the few small values that follow from them. Whatever this leaves
// undone runs on the GPU, so it need only know what exporters write.
namespace wgk::graph {

/// More elements than this are a tensor, which is the GPU's.
inline constexpr std::int64_t max_host_elements = 512;
/// Coordinates that follow from shapes may be more, as they can turn a kernel into a view.
inline constexpr std::int64_t max_host_coordinates = 1 << 13;

inline bool is_real(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float16 || dtype == DType::bfloat16 ||
         dtype == float64;
}
inline bool is_small_and_known(const Ref& ref) {
  return ref.is_known() && ref.view.count() <= max_host_elements;
}

// These take a known ref, and give its elements in row-major order.
std::vector<std::byte> bytes_of(const Ref& ref);
Ints integers_of(const Ref& ref);
std::vector<double> reals_of(const Ref& ref);
/// The one number of a literal.
Ref first_of(const Ref& ref);

/// Integers wrap, and reals round.
ConstantPtr from_integers(TensorType type, const Ints& elements);
ConstantPtr from_reals(TensorType type, const std::vector<double>& elements);

/// A map of known inputs that have the result's shape, or null if it is left to the GPU.
ConstantPtr evaluate(std::string_view function, const Values& attributes,
                     std::span<const Ref> inputs, const TensorType& result);

}  // namespace wgk::graph
