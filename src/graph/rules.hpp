#pragma once

#include <map>
#include <set>
#include <string_view>

#include "graph/term.hpp"

// What each of ONNX's operators means, in the builder's terms. An operator with no rule is a call
// of its package, whose manifest then gives the shapes.
namespace wgk::graph {

/// Thrown when a rule needs on the host a value that only the GPU has.
struct ValueNeeded {
  ValueId value;
};

/// One node, as its rule sees it. An attribute that no rule has read refuses the node.
class NodeView {
 public:
  NodeView(Builder& its_builder, const Node& its_node, Refs its_inputs)
      : builder(its_builder), node(its_node), inputs(std::move(its_inputs)) {}

  [[nodiscard]] bool has(std::size_t input) const { return input < inputs.size() && inputs[input]; }
  /// Throws if it is left out.
  [[nodiscard]] const Ref& operator[](std::size_t input) const;
  [[nodiscard]] Term term(std::size_t input) const { return {builder, (*this)[input]}; }
  /// Throws unless the input has this shape, where -1 stands for any length.
  [[nodiscard]] Term shaped(std::size_t input, const Shape& shape) const;
  [[nodiscard]] const Ref& known(std::size_t input) const;
  [[nodiscard]] Ints integers(std::size_t input) const;
  /// The one element of an input.
  [[nodiscard]] std::int64_t number(std::size_t input) const;
  [[nodiscard]] bool wants(std::size_t output) const {
    return output < node.outputs.size() && node.outputs[output] != absent;
  }

  /// With no `fallback`, the attribute is required.
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  double real(std::string_view name, double fallback);
  std::string text(std::string_view name, std::string_view fallback);
  /// One of these, by default the first.
  std::string choice(std::string_view name, std::initializer_list<std::string_view> allowed);
  /// Empty if it is left out.
  std::vector<double> reals(std::string_view name);
  /// An attribute that holds ONNX's number for a type.
  DType type(std::string_view name, DType fallback);
  /// A list that early opsets give as an attribute, and later ones as an input.
  std::optional<Ints> list(std::string_view name, std::size_t input = SIZE_MAX);
  ConstantPtr tensor(std::string_view name);
  /// All that have not been read, which then count as read.
  Values other_attributes();

  Builder& builder;
  const Node& node;
  Refs inputs;

 private:
  template <class T>
  const T* attribute(std::string_view name, std::string_view kind);

  std::set<std::string_view> read_;
};

/// From 0 to below `rank`, for an axis that may count from the end.
std::size_t checked_axis(std::int64_t axis, std::size_t rank);
/// The same for each, none of them twice.
Ints checked_axes(Ints axes, std::size_t rank);

using Rule = Refs (*)(NodeView&);
/// By `qualified_name`.
using Rules = std::map<std::string_view, Rule>;

Rules attention_rules();
Rules cache_rules();
Rules convolution_rules();
Rules einsum_rules();
Rules expert_rules();
Rules fused_rules();
Rules index_rules();
Rules loss_rules();
Rules math_rules();
Rules matrix_rules();
Rules microsoft_rules();
Rules norm_rules();
Rules packing_rules();
Rules pool_rules();
Rules quantised_rules();
Rules random_rules();
Rules recurrent_rules();
Rules resize_rules();
Rules sampling_rules();
Rules selection_rules();
Rules sequence_rules();
Rules shape_rules();
Rules signal_rules();
Rules subgraph_rules();
Rules warp_rules();

/// The node's package, given these inputs, its other attributes, and `settings`.
Refs call_package(NodeView& node, const Refs& inputs, Values settings = {});

/// Whether there is a rule or a package for the node.
bool is_supported(const Node& node, const Packages& packages);
/// The node's outputs, by position.
Refs apply_rule(NodeView& node);
/// The same for another operator, named as by `qualified_name`. Inputs that its rule needs on the
/// host must be known.
Refs apply_operator(Builder& builder, std::string_view name, Refs inputs, Values attributes = {},
                    std::size_t outputs = 1, std::int64_t opset = 19);

}  // namespace wgk::graph
