#include "graph/term.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

/// Where these axes are after a transpose, from the first to the last.
Ints places_in(const Ints& order, Ints axes) {
  const Ints places = inverse(order);
  for (std::int64_t& axis : axes) {
    axis = places[checked_axis(axis, order.size())];
  }
  std::ranges::sort(axes);
  return axes;
}

}  // namespace

Ref Term::operand(const Operand& other) const {
  const auto* number = std::get_if<double>(&other);
  return number != nullptr ? builder_->scalar(*number, dtype()) : std::get<Ref>(other);
}

Term Term::operator()(std::string_view function) const {
  return {*builder_, builder_->map(function, {*this})};
}

Term Term::operator()(std::string_view function, const Operand& other) const {
  return {*builder_, builder_->map(function, {*this, operand(other)})};
}

Term Term::operator+(const Operand& other) const { return (*this)("Add", other); }
Term Term::operator-(const Operand& other) const { return (*this)("Sub", other); }
Term Term::operator*(const Operand& other) const { return (*this)("Mul", other); }
Term Term::operator/(const Operand& other) const { return (*this)("Div", other); }

Term Term::where(const Ref& condition, const Operand& other) const {
  return {*builder_, builder_->map("Where", {condition, *this, operand(other)})};
}

Term Term::to(DType dtype) const { return {*builder_, builder_->cast(*this, dtype)}; }

Term Term::widened() const {
  return dtype() == DType::float16 || dtype() == DType::bfloat16 ? to(DType::float32) : *this;
}

Term Term::reshaped(Shape shape) const {
  return {*builder_, builder_->reshape(*this, std::move(shape))};
}

Term Term::broadcast(const Shape& shape) const {
  return {*builder_, builder_->broadcast(*this, shape)};
}

Term Term::transposed(const Ints& order) const {
  return {*builder_, builder_->transpose(*this, order)};
}

Term Term::moved(std::size_t from, std::size_t to) const {
  Ints order = counting(rank());
  order.erase(order.begin() + static_cast<std::ptrdiff_t>(from));
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), static_cast<std::int64_t>(from));
  return transposed(order);
}

Term Term::sliced(std::size_t axis, std::int64_t first, std::int64_t length,
                  std::int64_t step) const {
  return {*builder_, builder_->slice(*this, axis, first, length, step)};
}

Term Term::padded(const Ints& pads, const Operand& value, Values settings) const {
  if (pads.size() != 2 * rank()) {
    fail(ErrorCode::invalid_argument, "pads {} do not suit shape {}", to_string(pads),
         to_string(shape()));
  }
  if (std::ranges::count(pads, 0) == std::ssize(pads)) {
    return *this;
  }
  const Ints order = Builder::memory_order(*this);
  Ints moved_pads;
  for (std::size_t index = 0; index < pads.size(); ++index) {
    moved_pads.push_back(pads[index / rank() * rank() + order[index % rank()]]);
  }
  settings.emplace("pads", moved_pads);
  const Ref all = builder_->call("Pad", {transposed(order), operand(value)}, settings);
  return {*builder_, builder_->restored(all, order)};
}

Term Term::reduced(std::string_view function, Ints axes) const {
  const Ints order = Builder::memory_order(*this);
  const Ref totals = builder_->call(
      function, {transposed(order)},
      {{"axes", places_in(order, std::move(axes))}, {"keepdims", 1}, {"noop_with_empty_axes", 1}});
  return {*builder_, builder_->restored(totals, order)};
}

Term Term::standardised(Ints axes, double epsilon) const {
  const std::int64_t any = axes.front();
  std::erase_if(axes, [&](std::int64_t axis) { return shape()[axis] == 1; });
  axes = axes.empty() ? Ints{any} : axes;
  Ints order = Builder::memory_order(*this);
  const Term held = transposed(order);
  const Ints places = places_in(order, axes);
  // Axes that lie apart are brought together at the end.
  auto first = places.front();
  auto last = places.back();
  if (last - first + 1 - std::count(&held.shape()[first], &held.shape()[last], 1) !=
      std::ssize(axes)) {
    std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) != 0; });
    first = std::ssize(order);
    order.insert(order.end(), axes.begin(), axes.end());
    last = std::ssize(order) - 1;
  }
  const Term x = transposed(order);
  const auto begin = x.shape().begin() + first;
  const auto end = x.shape().begin() + last + 1;
  const Term lines =
      x.reshaped({element_count({x.shape().begin(), begin}), element_count({begin, end}),
                  element_count({end, x.shape().end()})});
  const Ref y = builder_->call(builder_->packages().get("wgk", "Standardise"), {lines},
                               {{"axis", 1}, {"epsilon", epsilon}})[0];
  return {*builder_, builder_->restored(builder_->reshape(y, x.shape()), order)};
}

Term Term::gathered(const Ref& indices, std::size_t axis) const {
  return {*builder_, builder_->call("Gather", {*this, indices}, {{"axis", axis}})};
}

Term Term::checked_below(std::int64_t end) const {
  return iota(*builder_, end, DType::int32)
      .gathered(where((*this)("GreaterOrEqual", 0.0), static_cast<double>(end)));
}

Term Term::times(const Ref& other) const {
  return {*builder_, builder_->product(*this, other, dtype())};
}

Term iota(Builder& builder, std::int64_t count, DType dtype) {
  if (element_count({count}) <= max_host_elements) {
    return {builder, builder.integers(counting(static_cast<std::size_t>(count)), {count}, dtype)};
  }
  // Range cannot be split, and a sum can.
  if (count <= INT32_MAX && std::cmp_greater(count, builder.binding_bytes() / 4)) {
    const std::int64_t width = max_host_elements;
    const std::int64_t rows = (count + width - 1) / width;
    const Term firsts = iota(builder, rows, DType::int32).reshaped({rows, 1}) * double{width};
    return (firsts + iota(builder, width, DType::int32))
        .reshaped({rows * width})
        .sliced(0, 0, count)
        .to(dtype);
  }
  const auto number = [&](std::int64_t n) { return builder.integers({n}, {}, DType::int32); };
  const Ref whole = builder.call(builder.packages().get("ai.onnx", "Range"),
                                 {number(0), number(count), number(1)}, {},
                                 {TensorType{DType::int32, {count}}})[0];
  return Term(builder, whole).to(dtype);
}

Term call_own(Builder& builder, std::string_view name, const Refs& inputs, const Values& settings) {
  return {builder, builder.call(builder.packages().get("wgk", name), inputs, settings).front()};
}

}  // namespace wgk::graph
