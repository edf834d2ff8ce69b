#pragma once

#include "graph/graph.hpp"
#include "testing/cases.hpp"

namespace wgk::testing {

/// The call that a graph's one node stands for, with its answers. `graph.constants` must hold all
/// of the node's inputs and outputs. Throws `unsupported` where the package has no place for one.
Case case_of_node(const package::Manifest& manifest, const graph::Graph& graph);

}  // namespace wgk::testing
