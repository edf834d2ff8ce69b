#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "testing/layout.hpp"
#include "testing/parallel.hpp"

// The traversal that every reference shares. An operator `Op` has:
//   Input                              double or Key
//   State start(output)
//   void add(State&, Input, position)  called in the order of the positions
//   void merge(State&, const State&)   takes in the state of later positions
namespace wgk::testing {

/// Neighbouring outputs, which are folded together so that memory is read in order.
struct Tile {
  std::size_t first_output = 0;
  std::size_t first_element = 0;
  std::size_t width = 0;
};

/// A reduction cut into tiles of outputs, and slices of positions where tiles are too few to keep
/// the cores busy. The cut depends on the shape alone, and so does the result.
struct Tiling {
  explicit Tiling(const Reduction& layout)
      : width(std::min(layout.inner, chunk_elements / 4)),
        across(ceil_div(layout.inner, width)),
        tiles(layout.outer.count() * across),
        tile_elements(std::max<std::size_t>(layout.reduced.count(), 1) * width),
        slices(std::min(ceil_div(tile_elements, 4 * task_elements), ceil_div(64, tiles))) {}

  [[nodiscard]] Tile tile(const Reduction& layout, std::size_t index) const {
    const std::size_t outer = index / across;
    const std::size_t column = index % across * width;
    return {(outer * layout.inner) + column, layout.outer.offset(outer) + column,
            std::min(width, layout.inner - column)};
  }

  std::size_t width;
  std::size_t across;
  std::size_t tiles;
  std::size_t tile_elements;
  std::size_t slices;
};

template <class Op>
void fold_tile(const HostTensor& x, const Reduction& layout, const Op& op, const Tile& tile,
               std::size_t begin, std::size_t end, std::vector<typename Op::State>& states) {
  states.clear();
  for (std::size_t column = 0; column < tile.width; ++column) {
    states.push_back(op.start(tile.first_output + column));
  }
  std::array<typename Op::Input, chunk_elements> chunk;
  const std::size_t run = layout.reduced.run_length();
  const std::size_t rows_at_once = tile.width == layout.inner ? chunk.size() / tile.width : 1;
  for (std::size_t position = begin; position < end;) {
    const std::size_t rows = std::min({rows_at_once, end - position, run - (position % run)});
    load(x, tile.first_element + layout.reduced.offset(position),
         std::span{chunk}.first(rows * tile.width));
    for (std::size_t row = 0; row < rows; ++row, ++position) {
      for (std::size_t column = 0; column < tile.width; ++column) {
        op.add(states[column], chunk[(row * tile.width) + column], position);
      }
    }
  }
}

/// Calls `finish(output, state)` once for each output, from any thread.
template <class Op, class Finish>
void fold(const HostTensor& x, const Reduction& layout, const Op& op, const Finish& finish) {
  if (layout.outputs() == 0) {
    return;
  }
  using States = std::vector<typename Op::State>;
  const Tiling tiling(layout);
  const std::size_t length = layout.reduced.count();
  const std::size_t slices = tiling.slices;
  const auto finish_tile = [&](const Tile& tile, States& states) {
    for (std::size_t column = 0; column < tile.width; ++column) {
      finish(tile.first_output + column, states[column]);
    }
  };
  std::vector<States> parts(slices > 1 ? tiling.tiles * slices : 0);
  const std::size_t step = ceil_div(task_elements, tiling.tile_elements);
  parallel_ranges(tiling.tiles * slices, step, [&](std::size_t begin, std::size_t end) {
    States states;
    for (std::size_t part = begin; part < end; ++part) {
      const Tile tile = tiling.tile(layout, part / slices);
      const std::size_t slice = part % slices;
      fold_tile(x, layout, op, tile, length * slice / slices, length * (slice + 1) / slices,
                states);
      if (slices == 1) {
        finish_tile(tile, states);
      } else {
        parts[part].swap(states);
      }
    }
  });
  parallel_ranges(parts.size(), slices, [&](std::size_t begin, std::size_t end) {
    for (std::size_t part = begin + 1; part < end; ++part) {
      for (std::size_t column = 0; column < parts[part].size(); ++column) {
        op.merge(parts[begin][column], parts[part][column]);
      }
    }
    finish_tile(tiling.tile(layout, begin / slices), parts[begin]);
  });
}

/// Calls `visit(first, values)` for chunks that cover the tensor, from any thread.
template <class Visit>
void for_each_chunk(const HostTensor& x, const Visit& visit) {
  parallel_ranges(count_of(x.shape), task_elements, [&](std::size_t begin, std::size_t end) {
    std::array<double, chunk_elements> chunk;
    for (std::size_t first = begin; first < end; first += chunk.size()) {
      const std::span<double> values = std::span{chunk}.first(std::min(chunk.size(), end - first));
      load(x, first, values);
      visit(first, values);
    }
  });
}

}  // namespace wgk::testing
