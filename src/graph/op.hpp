#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/view.hpp"
#include "package/package.hpp"

// A model at known shapes: a few kinds of op, joined by views.
namespace wgk::graph {

struct Op;

/// A view of one of an op's results.
struct Ref {
  const Op* op = nullptr;  ///< Null for an input that is left out.
  std::size_t result = 0;
  View view;

  explicit operator bool() const { return op != nullptr; }
  bool operator==(const Ref&) const = default;

  [[nodiscard]] const TensorType& base() const;
  [[nodiscard]] DType dtype() const { return base().dtype; }
  [[nodiscard]] const Shape& shape() const { return view.shape; }
  [[nodiscard]] std::size_t rank() const { return view.shape.size(); }
  /// Whether it is all of the result, in its order.
  [[nodiscard]] bool is_whole() const;
  /// Whether the host can read it.
  [[nodiscard]] bool is_known() const;
  /// Whether it is one known number, repeated.
  [[nodiscard]] bool is_literal() const { return is_known() && view.distinct_count() == 1; }
};

struct Op {
  enum class Kind {
    input,  ///< The `input`th tensor that a run is given.
    constant,
    map,      ///< The elementwise `function` of inputs that have its shape.
    call,     ///< A package, given dense inputs.
    product,  ///< [..., m, k] by [..., k, n].
    dots,     ///< Stands for queries times keys, in the maps that an attention's scores come from.
    attention,  ///< Of queries, keys, values and scores. `attributes` place its result.
    linear,     ///< Of the first five ports of wgk.Linear, and an empty tensor.
    leading,    ///< The wgk package `function`, which takes maps after it as a product does.
    sequence,   ///< No tensor, but those of its inputs: see sequences.hpp.
    join,       ///< Its inputs end to end. Each is made in its place, so nothing is copied.
    window,     ///< A stretch of its input that a binding can hold, where it lies.
  };

  Kind kind = Kind::input;
  std::size_t number = 0;  ///< Higher than those of its inputs.
  std::string node;        ///< The name of the node that it comes from.
  std::vector<Ref> inputs;
  std::vector<TensorType> results;  ///< As they are stored.
  /// It follows from the weights alone, whatever the shapes, so it is computed once.
  bool is_fixed = false;
  /// It is `dots`, or a map on the way from there.
  bool is_score = false;
  /// Its axes lie in the order that convolutions want, which the ops after it keep.
  bool keeps_order = false;
  /// An input that the run is meant to update.
  bool is_state = false;

  std::size_t input = 0;
  ValueId initializer = absent;  ///< Of a constant that the file holds.
  ConstantPtr constant;
  std::string function;  ///< Of a map; of a call, the operator's name, if a fusion may replace it.
  Values attributes;
  package::PackagePtr package;
  plan::Request request;  ///< Of a call.
  /// Of a call: those of its inputs, then those of its results. One in both is updated in place.
  std::vector<std::string> ports;
  std::size_t times = 1;  ///< How often a call that updates in place is run.
  /// Of the map that ends a dequantisation: the integers, scales and zero points, in its shape.
  std::vector<Ref> codes;
};

/// With a length of 1 along each axis that a broadcast repeats.
inline Ref unbroadcast(Ref x) {
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    x.view.shape[axis] = x.view.strides[axis] == 0 && x.shape()[axis] > 0 ? 1 : x.shape()[axis];
  }
  return x;
}

/// As a package's attribute states it.
inline Value view_value(const View& view) {
  return Value::Record{{"offset", view.offset}, {"strides", view.strides}};
}

inline const TensorType& Ref::base() const { return op->results[result]; }

inline bool Ref::is_whole() const {
  return view.offset == 0 && view.is_dense() && view.count() == element_count(base().shape);
}

inline bool Ref::is_known() const { return op->constant && !op->constant->read; }

}  // namespace wgk::graph
