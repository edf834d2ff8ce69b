// Arithmetic whose ONNX form differs from one map or one call of its package.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Refs cast(NodeView& node) {
  // These bear only on the 8-bit floats.
  node.integer("saturate", 1);
  node.text("round_mode", "");
  if (node.node.op == "CastLike") {
    return {node.builder.cast(node[0], node[1].dtype())};
  }
  const std::int64_t code = node.integer("to");
  const std::optional<DType> dtype = host_type(code);
  if (!dtype) {
    fail(ErrorCode::unsupported, "wgk lacks the type {}", onnx_type_name(code));
  }
  return {node.builder.cast(node[0], *dtype)};
}

Ref chain(NodeView& node, std::string_view function, DType dtype) {
  Ref total = node.builder.cast(node[0], dtype);
  for (std::size_t input = 1; input < node.inputs.size(); ++input) {
    total = node.builder.map(function, {total, node.builder.cast(node[input], dtype)});
  }
  return total;
}

Refs extreme(NodeView& node) { return {chain(node, node.node.op, node[0].dtype())}; }

DType sum_type(DType dtype) { return is_real(dtype) && dtype != float64 ? DType::float32 : dtype; }

Refs sum(NodeView& node) {
  Builder& builder = node.builder;
  Ref total = chain(node, "Add", sum_type(node[0].dtype()));
  if (node.node.op == "Mean") {
    total = builder.map(
        "Div", {total, builder.scalar(static_cast<double>(node.inputs.size()), total.dtype())});
  }
  return {builder.cast(total, node[0].dtype())};
}

Refs clip(NodeView& node) {
  Ref x = node[0];
  for (const std::size_t input : {1, 2}) {
    const char* name = input == 1 ? "min" : "max";
    if (node.has(input) || node.node.attributes.contains(name)) {
      const Ref bound = node.has(input) ? node.builder.reshape(node[input], {})
                                        : node.builder.scalar(node.real(name, 0), x.dtype());
      x = node.builder.map(input == 1 ? "Max" : "Min", {x, bound});
    }
  }
  return {x};
}

void check_product_type(NodeView& node) {
  const PackagePtr package = node.builder.packages().get("wgk", "StridedMatMul");
  check_type(package->manifest(), package->manifest().inputs.front(), node[0].dtype());
}

/// By NumPy's rules, where either may be a vector.
Ref vector_product(Builder& builder, const Ref& a, const Ref& b, DType dtype) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail(ErrorCode::invalid_argument, "cannot multiply a scalar");
  }
  const Ref product =
      builder.product(a.rank() == 1 ? builder.reshape(a, {1, a.shape()[0]}) : a,
                      b.rank() == 1 ? builder.reshape(b, {b.shape()[0], 1}) : b, dtype);
  Shape shape = product.shape();
  shape.erase(shape.end() - (a.rank() == 1 ? 2 : 1), shape.end() - (b.rank() == 1 ? 0 : 1));
  return builder.reshape(product, std::move(shape));
}

Refs matmul(NodeView& node) {
  check_product_type(node);
  return {vector_product(node.builder, node[0], node[1], node[0].dtype())};
}

Refs gemm(NodeView& node) {
  Builder& builder = node.builder;
  check_product_type(node);
  if (node[0].rank() == 0 || node[1].rank() != 2) {
    fail(ErrorCode::invalid_argument, "A needs an axis and B two, but they are {} and {}",
         to_string(node[0].shape()), to_string(node[1].shape()));
  }
  const DType dtype = sum_type(node[0].dtype());
  const auto scaled = [&](const Ref& x, double factor) {
    if (!is_real(dtype) && factor != std::trunc(factor)) {
      fail(ErrorCode::unsupported, "integers cannot be scaled by {}", factor);
    }
    return factor == 1 ? x : builder.map("Mul", {x, builder.scalar(factor, dtype)});
  };
  const Ref a =
      node.integer("transA", 0) != 0 && node[0].rank() > 1 ? builder.transpose(node[0]) : node[0];
  const Ref b = node.integer("transB", 0) != 0 ? builder.transpose(node[1]) : node[1];
  Ref y = scaled(vector_product(builder, a, b, dtype), node.real("alpha", 1));
  if (const double beta = node.real("beta", 1); node.has(2) && beta != 0) {
    y = builder.map("Add",
                    {y, builder.broadcast(scaled(builder.cast(node[2], dtype), beta), y.shape())});
  }
  return {builder.cast(y, node[0].dtype())};
}

// Before opset 13, all the axes from `axis` on count as one.
Refs softmax(NodeView& node) {
  const bool is_early = node.node.opset < 13;
  const Shape& shape = node[0].shape();
  const auto axis = static_cast<std::ptrdiff_t>(
      checked_axis(node.integer("axis", is_early ? 1 : -1), shape.size()));
  Shape joined(shape.begin(), is_early ? shape.begin() + axis : shape.end());
  if (is_early) {
    joined.push_back(element_count({shape.begin() + axis, shape.end()}));
  }
  const Term x = node.term(0).reshaped(joined);
  if (node.node.op != "Hardmax") {
    return {node.builder.reshape(call_package(node, {x}, {{"axis", axis}})[0], shape)};
  }
  if (x.view.count() == 0) {
    return {node[0]};
  }
  Shape line(joined.size() - axis, 1);
  line[0] = joined[axis];
  const Ref best = node.builder.call("ArgMax", {x}, {{"axis", axis}});
  const Term places = iota(node.builder, line[0], DType::int64).reshaped(line);
  return {places("Equal", best).to(x.dtype()).reshaped(shape)};
}

// Each round doubles the reach of a prefix. No sum leaves the logarithm, so none overflows.
Refs log_cum_sum_exp(NodeView& node) {
  Term y = node.term(0).widened();
  const std::size_t axis = checked_axis(node.integer("axis", 0), y.rank());
  const std::int64_t length = y.shape()[axis];
  Ints pads(2 * y.rank());
  for (std::int64_t& gap = pads[axis] = 1; gap < length; gap *= 2) {
    const Term earlier = y.padded(pads, -HUGE_VAL).sliced(axis, 0, length);
    // Equal infinities have no difference.
    const Term lower = (y - earlier)("Abs")("Neg").where(y("Equal", earlier)("Not"), 0.0);
    y = y("Max", earlier) + lower("Exp")("Log1p");
  }
  return {y.to(node[0].dtype())};
}

Refs gated_gelu(NodeView& node) {
  const Ref gate = node.builder.map("Gelu", {node.term(0).widened()}, node.other_attributes());
  return {(node.shaped(1, node[0].shape()).widened() * gate).to(node[0].dtype())};
}

Refs determinant(NodeView& node) {
  constexpr std::int64_t most_rows = 2048;
  Shape batch = node[0].shape();
  const std::int64_t n = batch[checked_axis(-2, batch.size())];
  if (batch.back() != n || n > most_rows) {
    fail(n > most_rows ? ErrorCode::unsupported : ErrorCode::invalid_argument,
         "shape {} is not of square matrices with up to {} rows", to_string(batch), most_rows);
  }
  batch.resize(batch.size() - 2);
  const std::int64_t count = element_count(batch);
  const Term x = node.term(0).widened().reshaped({count, n, n});
  const Term rows = call_own(node.builder, "Eliminate", {x}, {}).reshaped({count, n * n});
  return {
      rows.sliced(1, 0, n, n + 1).reduced("ReduceProd", {1}).reshaped(batch).to(node[0].dtype())};
}

Refs reduce(NodeView& node) {
  const Ref& x = node[0];
  Ints axes = checked_axes(node.list("axes", 1).value_or(Ints()), x.rank());
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) {
    axes = counting(x.rank());
  }
  std::ranges::sort(axes);
  node.integer("noop_with_empty_axes", 0);
  const std::int64_t keeps = node.integer("keepdims", 1);
  // A count of elements, from a shape.
  if (node.node.op == "ReduceProd" && is_small_and_known(x) && x.dtype() == DType::int64 &&
      x.rank() == 1 && !axes.empty()) {
    Ref count = node.builder.integers({1}, {1});
    for (std::int64_t index = 0; index < x.shape()[0]; ++index) {
      count = node.builder.map("Mul", {count, node.builder.slice(x, 0, index, 1)});
    }
    return {node.builder.reshape(count, Shape(keeps != 0 ? 1 : 0, 1))};
  }
  // Of bool, any and all. Only the extremes have kernels for uint32.
  const bool widens =
      x.dtype() == DType::uint32 && node.node.op != "ReduceMax" && node.node.op != "ReduceMin";
  const DType own = x.dtype() == DType::boolean ? DType::uint8 : x.dtype();
  Term totals = node.term(0).to(widens ? DType::int64 : own).reduced(node.node.op, axes);
  totals = widens ? totals("Min", double{UINT32_MAX}) : totals;
  Shape shape = totals.shape();
  for (auto axis = axes.rbegin(); axis != axes.rend() && keeps == 0; ++axis) {
    shape.erase(shape.begin() + *axis);
  }
  return {totals.reshaped(shape).to(x.dtype())};
}

Refs as_package(NodeView& node) { return call_package(node, node.inputs); }

}  // namespace

Rules math_rules() {
  // The last three run below the opsets of their packages too, as in ONNX Runtime.
  Rules rules{{"Cast", cast},
              {"CastLike", cast},
              {"Clip", clip},
              {"Det", determinant},
              {"GeGLU", gated_gelu},
              {"Gemm", gemm},
              {"Hardmax", softmax},
              {"LogCumSumExp", log_cum_sum_exp},
              {"LogSoftmax", softmax},
              {"MatMul", matmul},
              {"Max", extreme},
              {"Mean", sum},
              {"Min", extreme},
              {"Softmax", softmax},
              {"Sum", sum},
              {"ArgMax", as_package},
              {"ArgMin", as_package},
              {"LayerNormalization", as_package}};
  for (const char* name :
       {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
        "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"}) {
    rules.emplace(name, reduce);
  }
  return rules;
}

}  // namespace wgk::graph
