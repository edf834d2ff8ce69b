#pragma once

#include "graph/builder.hpp"

// A sequence is held as runs: tensors whose first axis counts elements of one shape. So an even
// split is one view, however many parts it has. An optional that holds a value is that value.
namespace wgk::graph {

/// With `is_none`, an optional that holds nothing.
Ref make_sequence(Builder& builder, Refs runs, bool is_none = false);
inline bool is_sequence(const Ref& ref) { return ref && ref.op->kind == Op::Kind::sequence; }
inline bool is_none(const Ref& ref) { return is_sequence(ref) && !ref.op->function.empty(); }

/// A run of one element. Throws unless that is a tensor.
Ref as_run(Builder& builder, const Ref& element);
/// The same elements in few runs. A sequence that grows by one element between calls has each
/// copied a logarithmic number of times.
Refs merged_runs(Builder& builder, const Ref& sequence);
/// Whether the node's first input may be a sequence.
bool takes_sequence(const Node& node);

}  // namespace wgk::graph
