#pragma once

#include "graph/builder.hpp"

// Each looks at what a new op would compute, and gives a better op for the same, or nothing. Chains
// of maps are joined later, when it is known who reads what.
namespace wgk::graph {

/// Squares, and the normalisations with their scale and bias. The inputs have the result's shape.
Ref fuse_map(Builder& builder, std::string_view function, const Refs& inputs);

/// A product of `weights` and `values`, where the weights are a softmax of a product.
Ref fuse_attention(Builder& builder, const Ref& weights, const Ref& values);

/// A product of dequantised bytes, the second of them weights, as float32.
Ref fuse_codes(Builder& builder, const Ref& a, const Ref& b);

/// The number, if `ref` is a literal of a float type.
std::optional<double> real_literal(const Ref& ref);
/// What a call's dense input is a copy of, or else itself.
Ref uncopied(const Ref& ref);

}  // namespace wgk::graph
