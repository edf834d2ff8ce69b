// Operators that take or give quantised tensors, ONNX's and ONNX Runtime's.

#include <algorithm>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/integer_products.hpp"

namespace wgk::graph {
namespace {

constexpr std::size_t no_input = SIZE_MAX;

/// The inputs at these positions. Scales and zero points that are lists go along `axis`.
Codes codes_at(NodeView& node, std::size_t x, std::size_t scale, std::size_t zero,
               std::int64_t axis) {
  const auto placed = [&](const Ref& given) {
    if (given.view.count() == 1) {
      return node.builder.reshape(given, {});
    }
    Shape shape = given.shape();
    if (shape.size() == 1) {
      shape.resize(node[x].rank() - checked_axis(axis, node[x].rank()), 1);
    }
    std::ignore = View::dense(shape).broadcast(node[x].shape());
    return node.builder.reshape(given, shape);
  };
  return {node[x], scale == no_input ? Ref() : placed(node[scale]),
          node.has(zero) ? placed(node[zero]) : Ref()};
}

/// The same, where each is one number.
Codes even_codes(NodeView& node, const Ref& x, std::size_t scale, std::size_t zero) {
  return {
      x, scale == no_input ? Ref() : node.builder.reshape(node[scale], {}),
      node.has(zero) ? node.builder.reshape(node[zero], {}) : node.builder.scalar(0, x.dtype())};
}

/// Of QuantizeLinear and DequantizeLinear. Whole blocks become an axis, along which the scale is
/// broadcast.
Codes granular_codes(NodeView& node) {
  const std::int64_t stated = node.integer("axis", 1);
  const std::int64_t size = node.integer("block_size", 0);
  if (size == 0 || node[1].view.count() == 1) {
    return codes_at(node, 0, 1, 2, node[0].rank() == 1 ? 0 : stated);
  }
  Shape shape = node[0].shape();
  const std::size_t axis = checked_axis(stated, shape.size());
  const std::int64_t length = shape[axis];
  const std::int64_t block = std::max<std::int64_t>(std::min(size, length), 1);
  shape[axis] = (length + block - 1) / block;
  if (size < 0 || node[1].shape() != shape || (node.has(2) && node[2].shape() != shape)) {
    fail(ErrorCode::invalid_argument, "blocks of {} need scales and zero points of shape {}", size,
         to_string(shape));
  }
  Refs parts{node[0], node[1], node.has(2) ? node[2] : Ref()};
  Shape whole = shape;
  whole[axis] *= block;
  const auto next = static_cast<std::ptrdiff_t>(axis) + 1;
  for (Ref& part : std::span(parts).subspan(1, node.has(2) ? 2 : 1)) {
    part.view.shape.insert(part.view.shape.begin() + next, block);
    part.view.strides.insert(part.view.strides.begin() + next, 0);
    part = length % block == 0 ? part
                               : Term(node.builder, part).reshaped(whole).sliced(axis, 0, length);
  }
  return {node.builder.reshape(node[0], parts[1].shape()), parts[1], parts[2]};
}

DType stated_type(std::int64_t code, DType fallback) {
  const std::optional<DType> dtype = code == 0 ? fallback : from_onnx_code(code);
  if (!dtype) {
    fail(ErrorCode::unsupported, "wgk lacks the type {}", onnx_type_name(code));
  }
  return *dtype;
}

Refs quantize_linear(NodeView& node) {
  constexpr std::int64_t uint4_code = 21;
  constexpr std::int64_t int4_code = 22;
  Builder& builder = node.builder;
  node.integer("saturate", 1);  // It bears only on the 8-bit floats.
  const std::int64_t code = node.integer("output_dtype", 0);
  const bool has_nibbles = code == uint4_code || code == int4_code ||
                           (node.has(2) && node[2].op->constant && node[2].op->constant->nibbles);
  const DType dtype =
      code == int4_code ? DType::int8 : stated_type(has_nibbles ? 0 : code, DType::uint8);
  const Codes codes = granular_codes(node);
  const DType precision = stated_type(node.integer("precision", 0),
                                      is_real(node[1].dtype()) ? node[1].dtype() : DType::float32);
  const Term steps = Term(builder, codes.x).to(precision) / builder.cast(codes.scale, precision);
  return {
      rounded_codes(steps, codes.zero ? codes.zero : builder.scalar(0, dtype), has_nibbles ? 4 : 0)
          .reshaped(node[0].shape())};
}

Refs dequantize_linear(NodeView& node) {
  return {dequantised(node.builder, granular_codes(node))
              .to(stated_type(node.integer("output_dtype", 0), node[1].dtype()))
              .reshaped(node[0].shape())};
}

Refs dynamic_quantize_linear(NodeView& node) {
  const Codes codes = dynamic_codes(node.term(0));
  return {codes.x, codes.scale, codes.zero};
}

/// By NumPy's rules, where either may be a vector. `factor` multiplies the sums, if it is given.
Term product_of_codes(Builder& builder, Codes a, Codes b, const Ref& factor) {
  const bool is_row = a.x.rank() == 1;
  const bool is_column = b.x.rank() == 1;
  a.x = is_row ? builder.reshape(a.x, {1, a.x.shape()[0]}) : a.x;
  b.x = is_column ? builder.reshape(b.x, {b.x.shape()[0], 1}) : b.x;
  const Term sums = integer_product(builder, a, b);
  Shape shape = sums.shape();
  shape.erase(shape.end() - (is_row ? 2 : 1), shape.end() - (is_column ? 0 : 1));
  return (factor ? sums.to(DType::float32) * builder.broadcast(factor, sums.shape()) : sums)
      .reshaped(shape);
}

Refs matmul_integer(NodeView& node) {
  return {product_of_codes(node.builder, codes_at(node, 0, no_input, 2, -2),
                           codes_at(node, 1, no_input, 3, -1), {})};
}

Refs qlinear_matmul(NodeView& node) {
  const Codes a = codes_at(node, 0, 1, 2, -2);
  const Codes b = codes_at(node, 3, 4, 5, -1);
  const Codes y = even_codes(node, a.x, 6, 7);
  // The product of two usual scales is too small for float16.
  const auto wide = [&](const Codes& codes) { return Term(node.builder, codes.scale).widened(); };
  const Term factor = wide(a) * wide(b) / wide(y);
  return {rounded_codes(product_of_codes(node.builder, a, b, factor), y.zero)};
}

// MatMulIntegerToFloat, and DynamicQuantizeMatMul, which first quantises its input.
Refs matmul_to_float(NodeView& node) {
  const bool is_dynamic = node.node.op == "DynamicQuantizeMatMul";
  const Codes a = is_dynamic ? dynamic_codes(node.term(0)) : codes_at(node, 0, 2, 4, -2);
  const Codes b = is_dynamic ? codes_at(node, 1, 2, 3, -1) : codes_at(node, 1, 3, 5, -1);
  const Term factor = Term(node.builder, a.scale).widened() * Term(node.builder, b.scale).widened();
  const Term y = product_of_codes(node.builder, a, b, factor);
  const std::size_t bias = is_dynamic ? 4 : 6;
  return {(node.has(bias) ? y + node.term(bias).widened() : y).to(b.scale.dtype())};
}

Refs qgemm(NodeView& node) {
  Builder& builder = node.builder;
  if (node[0].rank() != 2 || node[3].rank() != 2) {
    fail(ErrorCode::invalid_argument, "A and B must be matrices");
  }
  node.inputs[0] = node.integer("transA", 0) != 0 ? builder.transpose(node[0]) : node[0];
  node.inputs[3] = node.integer("transB", 0) != 0 ? builder.transpose(node[3]) : node[3];
  const Codes a = even_codes(node, node[0], 1, 2);
  const Codes b = codes_at(node, 3, 4, 5, -1);
  const Term product = integer_product(builder, a, b);
  const Term sums = (node.has(6) ? product + node.term(6).broadcast(product.shape()) : product)
                        .to(DType::float32);
  const Term factor = Term(builder, a.scale) * node.real("alpha", 1) * b.scale;
  if (!node.has(7)) {
    return {sums * factor};
  }
  const Codes y = even_codes(node, a.x, 7, 8);
  return {rounded_codes(sums * (factor / y.scale), y.zero)};
}

/// The first input as [batch, channels, spatial...], which it is unless `is_last`.
Ref channels_first(NodeView& node, bool is_last) {
  return is_last ? node.term(0).moved(spatial_axes(node[0].shape()).size() + 1, 1) : node[0];
}

Term convolved_codes(NodeView& node, const Codes& x, const Codes& w) {
  const Window window = window_of(node, spatial_axes(x.x.shape()), spatial_axes(w.x.shape()));
  return integer_convolution(node.builder, x, w, window, node.integer("group", 1));
}

Refs conv_integer(NodeView& node) {
  const Term y = convolved_codes(node, even_codes(node, node[0], no_input, 2),
                                 codes_at(node, 1, no_input, 3, 0));
  return {y.moved(y.rank() - 1, 1)};
}

Refs qlinear_conv(NodeView& node) {
  const bool is_last = node.integer("channels_last", 0) != 0;
  const Codes x = even_codes(node, channels_first(node, is_last), 1, 2);
  const Codes y = even_codes(node, x.x, 6, 7);
  Term sums = convolved_codes(node, x, codes_at(node, 3, 4, 5, 0));
  sums = node.has(8) ? sums + node.term(8).broadcast(sums.shape()) : sums;
  const Term factor = node.term(4).reshaped({node[4].view.count()}) * x.scale / y.scale;
  const Term codes = rounded_codes(sums.to(DType::float32) * factor.widened(), y.zero);
  return {is_last ? codes : codes.moved(codes.rank() - 1, 1)};
}

// QLinearAdd and its like dequantise, apply the operator that they are named for, and quantise.
// Each quantised input is followed by its scale and zero point. Those of the result come last, or
// first for Concat.
Refs through_floats(NodeView& node) {
  Builder& builder = node.builder;
  const std::string op = node.node.op.substr(std::string_view("QLinear").size());
  const bool is_last = node.integer("channels_last", 0) != 0;
  const std::size_t first = op == "Concat" ? 2 : op == "Where" ? 1 : 0;
  const std::size_t end = op == "Concat"
                              ? node.inputs.size()
                              : first + (op == "Add" || op == "Mul" || op == "Where" ? 6 : 3);
  node.inputs[0] = channels_first(node, is_last);
  Refs inputs(op == "Where" ? 1 : 0, node[0]);
  for (std::size_t input = first; input < end; input += 3) {
    inputs.push_back(dequantised(builder, even_codes(node, node[input], input + 1, input + 2)));
  }
  const std::size_t scale = op == "Concat" ? 0 : end;
  const Codes y = even_codes(node, node[first], scale, scale + 1);
  const std::int64_t opset = node.integer("opset", 19);
  Values attributes = node.other_attributes();
  if (op == "Softmax") {
    attributes.emplace("axis", -1);
  }
  const Term floats(builder, apply_operator(builder, op, inputs, attributes, 1, opset)[0]);
  const Term codes = rounded_codes(floats / y.scale, y.zero);
  return {is_last ? codes.moved(1, codes.rank() - 1) : codes};
}

}  // namespace

Rules quantised_rules() {
  Rules rules{{"ConvInteger", conv_integer},
              {"DequantizeLinear", dequantize_linear},
              {"DynamicQuantizeLinear", dynamic_quantize_linear},
              {"MatMulInteger", matmul_integer},
              {"QLinearConv", qlinear_conv},
              {"QLinearMatMul", qlinear_matmul},
              {"QuantizeLinear", quantize_linear},
              {"com.microsoft.DequantizeLinear", dequantize_linear},
              {"com.microsoft.DynamicQuantizeMatMul", matmul_to_float},
              {"com.microsoft.MatMulIntegerToFloat", matmul_to_float},
              {"com.microsoft.QGemm", qgemm},
              {"com.microsoft.QLinearConv", qlinear_conv},
              {"com.microsoft.QuantizeLinear", quantize_linear}};
  for (const char* name : {"com.microsoft.QLinearAdd", "com.microsoft.QLinearAveragePool",
                           "com.microsoft.QLinearConcat", "com.microsoft.QLinearGlobalAveragePool",
                           "com.microsoft.QLinearLeakyRelu", "com.microsoft.QLinearMul",
                           "com.microsoft.QLinearSigmoid", "com.microsoft.QLinearSoftmax",
                           "com.microsoft.QLinearWhere"}) {
    rules.emplace(name, through_floats);
  }
  return rules;
}

}  // namespace wgk::graph
