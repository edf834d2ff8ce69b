#pragma once

#include <vector>

#include "graph/term.hpp"

// One step of splitting. What it adds may still be too large, and is then cut in its turn.
namespace wgk::compile {

/// A tensor of an op, as a view over all the axes that the op runs along.
struct Reach {
  graph::View view;
  DType dtype;
};

/// Pieces of one axis. With none, there is no cut.
struct Cut {
  struct Piece {
    std::int64_t first;
    std::int64_t length;
  };

  std::size_t axis = 0;
  std::vector<Piece> pieces;
};

/// Of a setting that is an integer, or a list of them.
graph::Ints integers_in(const Value& list);

bool exceeds_binding(const graph::Builder& builder, const Reach& tensor);
/// The elements of a piece. It is the same for every type, so that the pieces of a chain of maps
/// line up and still fuse.
std::int64_t piece_elements(const graph::Builder& builder);
/// Into pieces of up to `most`, which end where a binding may begin if they can.
Cut cut_evenly(std::size_t axis, std::int64_t length, std::int64_t most);
/// Along the outermost axis, but for those in `whole`, of the first tensor that exceeds a binding.
Cut cut_for(const graph::Builder& builder, const std::vector<Reach>& tensors,
            const graph::Ints& whole = {});

/// The elements of each result of a call, from smaller ops. Nothing if it fits or cannot be cut.
graph::Refs cut_call(graph::Builder& builder, const graph::Op& op);

}  // namespace wgk::compile
