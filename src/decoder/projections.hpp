#pragma once

#include "graph/edit.hpp"
#include "wgk/generation_options.hpp"

namespace wgk::decoder {

/// Gives the products with weights, and the lookup of `tokens`, to the kernels that read a matrix
/// by rows, which can also quantise it and cut it into parts. Before the product that makes the
/// logits, it drops all tokens but the one at `last`. Gives the logits.
graph::ValueId adopt_projections(graph::Editor& edit, graph::ValueId tokens, graph::ValueId logits,
                                 graph::ValueId last, Weights weights);

}  // namespace wgk::decoder
