#include "compile/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wgk::compile {
namespace {

// With their other tensors, each fits the eight bindings that every device has.
constexpr std::size_t max_map_operands = 7;
constexpr std::size_t max_epilogue_operands = 4;
constexpr std::size_t max_linear_operands = 2;

Ref whole(const Op& op, std::size_t result = 0) {
  return {&op, result, View::dense(op.results[result].shape)};
}

/// A call of one of the packages that take flat tensors, and views of them as attributes.
class Strided {
 public:
  Strided(const graph::Packages& packages, std::string_view name, const Op& op)
      : kernel_{.package = packages.get("wgk", name)} {
    kernel_.request.outputs.emplace("y", flat("y", whole(op)));
  }

  Values& attributes() { return kernel_.request.attributes; }

  void add_input(const std::string& port, const Ref& ref) {
    kernel_.request.inputs.emplace(port, flat(port, ref));
    attributes().emplace(port, view_value(ref.view));
  }

  Kernel finish(std::string summary, const std::vector<Ref>& operands) {
    Value::List views;
    for (const Ref& operand : operands) {
      const std::string port = fmt::format("x{}", views.size());
      kernel_.request.inputs.emplace(port, flat(port, operand));
      views.push_back(view_value(operand.view));
    }
    attributes().emplace("operands", views);
    kernel_.summary = std::move(summary);
    return std::move(kernel_);
  }

 private:
  plan::TensorType flat(const std::string& port, const Ref& ref) {
    kernel_.tensors.emplace_back(port, whole(*ref.op, ref.result));
    return {ref.dtype(), {element_count(ref.base().shape)}};
  }

  Kernel kernel_;
};

std::string with_steps(std::string_view name, const Expression& expression) {
  const std::string steps = expression.summary();
  return fmt::format("{}{}{}", name, steps.empty() || name.empty() ? "" : " ", steps);
}

/// The same elements under another shape, if strides can say it.
std::optional<Ref> reshaped(const Ref& ref, const Shape& shape) {
  std::optional<View> view = View::dense(shape).over(ref.view);
  return view ? std::optional(Ref{ref.op, ref.result, std::move(*view)}) : std::nullopt;
}

void drop_axis(Ref& ref, std::ptrdiff_t axis) {
  ref.view.shape.erase(ref.view.shape.begin() + axis);
  ref.view.strides.erase(ref.view.strides.begin() + axis);
}

/// A product's factors, with as few batch axes as can be: those that b does not vary along join the
/// rows.
std::pair<Ref, Ref> factors_of(const Op& product) {
  Ref a = product.inputs[0];
  Ref b = product.inputs[1];
  for (auto axis = std::ssize(a.shape()) - 3; axis >= 0; --axis) {
    Shape joined = a.shape();
    const bool is_last = axis == std::ssize(joined) - 3;
    joined[axis + 1] *= joined[axis];
    joined.erase(joined.begin() + axis);
    const auto rows = a.shape()[axis] == 1 || (is_last && b.view.strides[axis] == 0)
                          ? reshaped(a, joined)
                          : std::nullopt;
    if (rows) {
      a = *rows;
      drop_axis(b, axis);
    }
  }
  return {a, b};
}

/// The epilogue's operands but for `first`, in this shape. Nothing if strides cannot say that.
std::optional<std::vector<Ref>> operands_beside(const Ref& first, const Expression& epilogue,
                                                const Shape& shape) {
  std::vector<Ref> operands;
  for (const Ref& operand : epilogue.operands()) {
    const std::optional<Ref> aligned = reshaped(operand, shape);
    if (!aligned) {
      return std::nullopt;
    }
    if (operand != first) {
      operands.push_back(*aligned);
    }
  }
  return operands;
}

/// `first` is the product, as `epilogue` reads it. Nothing if its other operands do not line up
/// with it.
std::optional<Kernel> product_kernel(const Op& root, const Ref& first, const Expression& epilogue,
                                     const graph::Packages& packages) {
  const auto [a, b] = factors_of(*first.op);
  Shape shape = a.shape();
  shape.back() = b.shape().back();
  const std::optional<std::vector<Ref>> operands = operands_beside(first, epilogue, shape);
  if (!operands) {
    return std::nullopt;
  }
  Strided call(packages, "StridedMatMul", root);
  call.add_input("a", a);
  call.add_input("b", b);
  call.attributes().insert({{"batch", Shape(shape.begin(), shape.end() - 2)},
                            {"m", shape[shape.size() - 2]},
                            {"n", shape.back()},
                            {"k", a.shape().back()}});
  epilogue.describe({first}, call.attributes());
  return call.finish(with_steps("MatMul", epilogue), *operands);
}

/// The same for an op that names its own package, ports and attributes.
std::optional<Kernel> leading_kernel(const Op& root, const Ref& first, const Expression& epilogue,
                                     const graph::Packages& packages) {
  const Op& op = *first.op;
  std::optional<std::vector<Ref>> operands = operands_beside(first, epilogue, op.results[0].shape);
  if (!operands) {
    return std::nullopt;
  }
  // A convolution's groups are its batch, though they lie within the rows of its result.
  if (op.attributes.contains("window")) {
    std::ranges::for_each(*operands, [](Ref& x) { x.view = x.view.permuted({1, 0, 2}); });
  }
  Strided call(packages, op.function, root);
  call.attributes() = op.attributes;
  for (std::size_t input = 0; input < op.inputs.size(); ++input) {
    call.add_input(op.ports[input], op.inputs[input]);
  }
  epilogue.describe({first}, call.attributes());
  return call.finish(with_steps(op.function, epilogue), *operands);
}

/// The views by which an epilogue reads a linear op: all of it, or its even and its odd columns.
std::vector<Ref> sums_of(const Op& root, const Op& linear, const Expression& epilogue) {
  const Ref all = whole(linear);
  std::vector<Ref> sums;
  std::ranges::copy_if(epilogue.operands(), std::back_inserter(sums),
                       [&](const Ref& operand) { return operand.op == &linear; });
  std::ranges::sort(sums, {}, [](const Ref& sum) { return sum.view.offset; });
  const auto is_half = [&](std::int64_t first) {
    const std::int64_t n = all.shape().back();
    return n % 2 == 0 && sums[first].view == all.view.sliced(all.rank() - 1, first, n / 2, 2);
  };
  const bool suits = sums.size() == 1 ? sums[0].is_whole()
                                      : epilogue.operands().size() == 2 && is_half(0) && is_half(1);
  return suits && (&linear == &root || epilogue.owns(sums[0], sums.size())) ? sums
                                                                            : std::vector<Ref>();
}

std::optional<Kernel> linear_kernel(const Op& root, const Op& linear, const Expression& epilogue,
                                    const graph::Packages& packages) {
  const std::vector<Ref> sums = sums_of(root, linear, epilogue);
  if (sums.empty() || epilogue.operands().size() > sums.size() + max_linear_operands) {
    return std::nullopt;
  }
  Kernel kernel{
      with_steps(linear.inputs[1].view.count() == 0 ? "Linear" : "RMSNormalization Linear",
                 epilogue),
      packages.get("wgk", "Linear")};
  Values& attributes = kernel.request.attributes = linear.attributes;
  const auto bind = [&](const std::string& port, const Ref& ref) {
    kernel.request.inputs.emplace(port, plan::TensorType{ref.dtype(), ref.shape()});
    kernel.tensors.emplace_back(port, ref);
  };
  Shape shape = linear.results[0].shape;
  shape.back() /= std::ssize(sums);
  Value::List views;
  for (const Ref& operand : epilogue.operands()) {
    const auto matrix = reshaped(operand, {element_count(shape) / shape.back(), shape.back()});
    if (operand.op != &linear && !matrix) {
      return std::nullopt;
    }
    if (operand.op != &linear) {
      bind(fmt::format("x{}", views.size()), whole(*operand.op, operand.result));
      views.push_back(view_value(matrix->view));
    }
  }
  for (std::size_t unused = views.size(); unused < max_linear_operands; ++unused) {
    bind(fmt::format("x{}", unused), linear.inputs.back());
  }
  for (std::size_t input = 0; const char* port : {"a", "gain", "w", "scales", "zeros"}) {
    bind(port, linear.inputs[input++]);
  }
  kernel.request.outputs.emplace("y", plan::TensorType{root.results[0].dtype, shape});
  kernel.tensors.emplace_back("y", whole(root));
  attributes.insert({{"operands", views}, {"paired", sums.size() == 2}});
  epilogue.describe(sums, attributes);
  return kernel;
}

Kernel map_kernel(const Op& op, const Readers* readers, const graph::Packages& packages) {
  const Expression expression(whole(op), readers, max_map_operands);
  std::vector<Ref> operands = expression.operands();
  for (auto operand = operands.rbegin();
       operand != operands.rend() && operands.size() <= max_epilogue_operands + 1; ++operand) {
    std::optional<Kernel> kernel;
    const bool is_own = operand->is_whole() && (operand->op == &op || expression.owns(*operand));
    if (operand->op->kind == Op::Kind::linear) {
      kernel = linear_kernel(op, *operand->op, expression, packages);
    } else if (operand->op->kind == Op::Kind::product && is_own) {
      kernel = product_kernel(op, *operand, expression, packages);
    } else if (operand->op->kind == Op::Kind::leading && is_own) {
      kernel = leading_kernel(op, *operand, expression, packages);
    }
    if (kernel) {
      return std::move(*kernel);
    }
  }
  std::vector<View> views{whole(op).view};
  std::ranges::transform(operands, std::back_inserter(views), &Ref::view);
  graph::collapse(views);
  for (std::size_t index = 0; index < operands.size(); ++index) {
    operands[index].view = views[index + 1];
  }
  Strided call(packages, "Elementwise", op);
  call.attributes().emplace("extents", views.front().shape);
  expression.describe({}, call.attributes());
  return call.finish(with_steps(expression.summary().empty() ? "Copy" : "", expression), operands);
}

Kernel attention_kernel(const Op& op, const Readers* readers, const graph::Packages& packages) {
  const Expression scores(op.inputs[3], readers, max_epilogue_operands);
  std::vector<Ref> operands = scores.operands();
  const auto dots = std::ranges::find(operands, Op::Kind::dots,
                                      [](const Ref& operand) { return operand.op->kind; });
  Strided call(packages, "StridedAttention", op);
  call.attributes() = op.attributes;
  scores.describe({*dots}, call.attributes());
  operands.erase(dots);
  call.add_input("q", op.inputs[0]);
  call.add_input("k", op.inputs[1]);
  call.add_input("v", op.inputs[2]);
  const Shape& shape = op.inputs[3].shape();
  call.attributes().insert({{"batch", Shape(shape.begin(), shape.end() - 2)},
                            {"queries", shape[shape.size() - 2]},
                            {"keys", shape.back()},
                            {"depth", op.inputs[0].shape().back()},
                            {"valueDepth", op.inputs[2].shape().back()}});
  return call.finish(with_steps("Attention", scores), operands);
}

}  // namespace

Kernel kernel_for(const Op& op, const Readers* readers, const graph::Packages& packages) {
  if (op.kind == Op::Kind::attention) {
    return attention_kernel(op, readers, packages);
  }
  if (op.kind != Op::Kind::call) {
    return map_kernel(op, readers, packages);
  }
  Kernel kernel{op.package->manifest().name, op.package, op.request};
  for (const std::string& port : op.ports) {
    const std::size_t index = kernel.tensors.size();
    kernel.tensors.emplace_back(
        port, index < op.inputs.size() ? op.inputs[index] : whole(op, index - op.inputs.size()));
  }
  return kernel;
}

}  // namespace wgk::compile
