#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "graph/op.hpp"

namespace wgk::compile {

using graph::Op;
using graph::Ref;
using graph::View;

/// By op: how many inputs of live ops, and outputs of the model, refer to it.
using Readers = std::vector<std::size_t>;

/// A map, joined with the maps under it that nothing else reads. Each thread of a kernel computes
/// all of them for its own element, so none is stored.
class Expression {
 public:
  /// With no `readers`, only an attention's own maps are joined.
  Expression(const Ref& root, const Readers* readers, std::size_t max_operands);

  /// What it reads, each as a view with the root's shape.
  [[nodiscard]] const std::vector<Ref>& operands() const { return operands_; }
  /// Whether nothing but this reads the operand, which it reads through so many views.
  [[nodiscard]] bool owns(const Ref& operand, std::size_t views = 1) const;
  /// "Add Erf Mul"
  [[nodiscard]] std::string summary() const;

  /// The attributes `steps` and `literals`. The kernel itself computes the operands in `sums`, in
  /// float32. They become the first values, and the other operands follow in order.
  void describe(const std::vector<Ref>& sums, Values& attributes) const;

 private:
  struct Edges {
    std::vector<Ref> refs;  ///< Distinct.
    std::size_t count = 0;
  };

  void add_edge(const Ref& ref);
  bool join(const Edges& edges, bool must);

  const Readers* readers_;
  std::size_t max_operands_;
  Ref root_;
  std::map<std::size_t, Edges> edges_;  ///< By op.
  std::size_t leaves_ = 0;
  std::size_t literal_words_ = 0;
  std::map<std::size_t, std::pair<const Op*, std::vector<Ref>>> joined_;
  std::vector<Ref> operands_;
};

}  // namespace wgk::compile
