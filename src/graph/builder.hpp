#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/op.hpp"
#include "graph/packages.hpp"

namespace wgk::graph {

using Refs = std::vector<Ref>;

/// The most that WebGPU lets a device ask of a binding's offset.
inline constexpr std::int64_t binding_alignment = 256;

/// Makes the ops of a model at known shapes. What is small and known it computes at once. A fusion
/// adds an op and removes none, so a value with a second reader is still there for it.
class Builder {
 public:
  Builder(const Packages& packages, bool fuses, std::uint64_t binding_bytes)
      : packages_(packages), fuses_(fuses), binding_bytes_(binding_bytes) {}

  [[nodiscard]] const Packages& packages() const { return packages_; }
  [[nodiscard]] bool fuses() const { return fuses_; }
  /// The most that the device binds at once.
  [[nodiscard]] std::uint64_t binding_bytes() const { return binding_bytes_; }
  [[nodiscard]] const std::deque<Op>& ops() const { return ops_; }
  /// Names the ops that are added from now on, and perhaps settles whether they are fixed.
  void begin_node(std::string_view name, std::optional<bool> is_fixed = {}) {
    node_ = name;
    is_fixed_ = is_fixed;
    first_of_node_ = ops_.size();
  }

  Ref add(Op op);
  Ref constant(ConstantPtr constant, bool is_fixed = false);
  Ref integers(const Ints& elements, Shape shape, DType dtype = DType::int64);
  Ref scalar(double number, DType dtype);
  /// The empty tensor that stands for an input which a package always binds.
  Ref nothing(DType dtype);
  /// What `make` gave the first time for this key.
  const Refs& once(const std::string& key, const std::function<Refs()>& make);
  /// What `make` adds runs once if it follows from weights, even if it pads or splits them.
  Ref from_weights(const std::function<Ref()>& make);

  /// `picked` is a view of the elements of `x`. It copies only where no strides can say that.
  Ref view(const Ref& x, const View& picked);
  /// The counts must agree.
  Ref reshape(const Ref& x, Shape shape);
  Ref broadcast(const Ref& x, const Shape& shape);
  Ref transpose(const Ref& x, const Ints& order);
  /// The last two axes, swapped.
  Ref transpose(const Ref& x);
  Ref slice(const Ref& x, std::size_t axis, std::int64_t first, std::int64_t length,
            std::int64_t step = 1);
  /// The axes of x from the outermost to the innermost in memory, if its op `keeps_order`, or else
  /// as they come.
  static Ints memory_order(const Ref& x);
  /// Undoes a transpose by `order`.
  Ref restored(const Ref& x, const Ints& order);
  /// In a form that a binding can hold.
  Ref dense(const Ref& x);
  /// A new result with these elements.
  Ref copy(const Ref& x);
  /// The same, made on the GPU at every run.
  Ref output_copy(const Ref& x);
  /// A copy, unless it is a whole result that this node has computed.
  Ref own(const Ref& x);

  /// An elementwise operator of ONNX, with broadcasting.
  Ref map(std::string_view function, Refs inputs, Values attributes = {});
  Ref cast(const Ref& x, DType dtype);
  Ref concat(Refs parts, std::size_t axis);
  /// The same, but each part is made in its place where it can be. With no parts it gives nothing.
  Ref join(Refs parts, std::size_t axis);
  /// MatMul, with its float32 sums rounded to `dtype`.
  Ref product(const Ref& a, const Ref& b, DType dtype);

  /// Inputs and outputs go by their order in the manifest. `settings` are attributes and arguments.
  /// An output that `wanted` gives no type is inferred, and one past its end is made if it must be.
  /// A port that is updated in place gets a copy, unless it is state or this node has just made it.
  using Wanted = std::vector<std::optional<std::optional<TensorType>>>;
  Refs call(const PackagePtr& package, const Refs& inputs, const Values& settings,
            const Wanted& wanted = {}, std::size_t times = 1);
  /// The first output of an operator of ONNX.
  Ref call(std::string_view name, const Refs& inputs, const Values& settings);

 private:
  Ref add_map(std::string_view function, Refs inputs, Values attributes, DType dtype);
  Ref empty(TensorType type);
  Ref writable(const Ref& x);

  const Packages& packages_;
  bool fuses_;
  std::uint64_t binding_bytes_;
  std::string node_;
  std::size_t first_of_node_ = 0;
  std::optional<bool> is_fixed_;
  bool rearranges_weights_ = false;
  std::deque<Op> ops_;
  /// Layers repeat their requests.
  std::unordered_map<std::string, std::vector<plan::Port>> inferred_;
  std::unordered_map<std::string, Refs> made_once_;
};

/// Whether an op on these inputs would be the same for every shape, and no larger than they are.
bool stays_fixed(const Refs& inputs, std::int64_t count);
/// The op, if `ref` is the whole of a map or a call of that function.
const Op* made_by(const Ref& ref, std::string_view function);

}  // namespace wgk::graph
