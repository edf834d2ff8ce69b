#include "graph/term.hpp"

#include <algorithm>

#include "graph/host.hpp"

namespace wgk::graph {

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

Term Term::padded(const Ints& pads, const Operand& value) const {
  return std::ranges::count(pads, 0) == std::ssize(pads)
             ? *this
             : Term(*builder_, builder_->call("Pad", {*this, operand(value)}, {{"pads", pads}}));
}

Term Term::reduced(std::string_view function, Ints axes) const {
  std::ranges::sort(axes);
  return {*builder_,
          builder_->call(function, {*this},
                         {{"axes", axes}, {"keepdims", 1}, {"noop_with_empty_axes", 1}})};
}

Term Term::times(const Ref& other) const {
  return {*builder_, builder_->product(*this, other, dtype())};
}

Term iota(Builder& builder, std::int64_t count, DType dtype) {
  if (count <= max_host_elements) {
    return {builder, builder.integers(counting(static_cast<std::size_t>(count)), {count}, dtype)};
  }
  const auto number = [&](std::int64_t n) { return builder.integers({n}, {}, DType::int32); };
  const Ref whole = builder.call(builder.packages().get("ai.onnx", "Range"),
                                 {number(0), number(count), number(1)}, {},
                                 {TensorType{DType::int32, {count}}})[0];
  return Term(builder, whole).to(dtype);
}

}  // namespace wgk::graph
