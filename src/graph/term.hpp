#pragma once

#include <variant>

#include "graph/builder.hpp"

namespace wgk::graph {

/// A tensor with its builder, so that a rule reads as a formula. Nothing here differs from calling
/// the builder.
class Term : public Ref {
 public:
  /// A number takes the type of the tensor that it meets.
  using Operand = std::variant<double, Ref>;

  Term(Builder& builder, Ref ref) : Ref(std::move(ref)), builder_(&builder) {}

  /// An elementwise operator of ONNX: `x("Exp")`, `x("Less", 0.0)`.
  Term operator()(std::string_view function) const;
  Term operator()(std::string_view function, const Operand& other) const;
  Term operator+(const Operand& other) const;
  Term operator-(const Operand& other) const;
  Term operator*(const Operand& other) const;
  Term operator/(const Operand& other) const;
  /// Its elements where the condition holds, and elsewhere the other's.
  [[nodiscard]] Term where(const Ref& condition, const Operand& other) const;

  [[nodiscard]] Term to(DType dtype) const;
  /// A 16-bit float as float32, and any other type as it is.
  [[nodiscard]] Term widened() const;
  [[nodiscard]] Term reshaped(Shape shape) const;
  [[nodiscard]] Term broadcast(const Shape& shape) const;
  [[nodiscard]] Term transposed(const Ints& order) const;
  /// With one axis taken out and put back, so that it is axis `to`.
  [[nodiscard]] Term moved(std::size_t from, std::size_t to) const;
  [[nodiscard]] Term sliced(std::size_t axis, std::int64_t first, std::int64_t length,
                            std::int64_t step = 1) const;
  /// `pads` are as those of Pad.
  [[nodiscard]] Term padded(const Ints& pads, const Operand& value, Values settings = {}) const;
  /// By an operator such as ReduceSum. The axes stay, with a length of 1.
  [[nodiscard]] Term reduced(std::string_view function, Ints axes) const;
  /// Centred over these axes, and divided by the root of their variance plus `epsilon`.
  [[nodiscard]] Term standardised(Ints axes, double epsilon) const;
  /// As by Gather, on the GPU.
  [[nodiscard]] Term gathered(const Ref& indices, std::size_t axis = 0) const;
  /// These integers as int32. One that is not from 0 to below `end` raises the alarm.
  [[nodiscard]] Term checked_below(std::int64_t end) const;
  /// The product of matrices, or batches of them.
  [[nodiscard]] Term times(const Ref& other) const;

  [[nodiscard]] Builder& builder() const { return *builder_; }

 private:
  [[nodiscard]] Ref operand(const Operand& other) const;

  Builder* builder_;
};

/// 0, 1, 2 and so on.
Term iota(Builder& builder, std::int64_t count, DType dtype);

/// The first output of a package of the domain wgk.
Term call_own(Builder& builder, std::string_view name, const Refs& inputs, const Values& settings);

}  // namespace wgk::graph
