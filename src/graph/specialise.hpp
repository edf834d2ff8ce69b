#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/builder.hpp"

namespace wgk::graph {

/// Where a run stands: at its start, or where it has stopped to read a value back or to end a
/// loop's turn.
struct Stage {
  struct OnDevice {
    ValueId value;
    TensorType type;
    DType stored;  ///< uint32 for the indices that some operators give.
    bool is_state = false;
  };

  struct TurnEnd {
    std::int64_t done;   ///< The turns so far, or 0 if only the run has counted them.
    std::int64_t limit;  ///< 0 if this turn is the last.
  };

  std::size_t node = 0;
  std::vector<OnDevice> tensors;
  std::vector<std::pair<ValueId, ConstantPtr>> on_host;
  /// Their runs are among `tensors`. Each says whether it is an empty optional.
  std::vector<std::pair<ValueId, bool>> sequences;

  // A part leaves these for the run, which takes them before it goes on.
  std::vector<OnDevice> rows;  ///< To be added to the scan outputs of loops.
  std::optional<TurnEnd> turn_end;
};

/// As much of a model as can run before a shape or a branch depends on data.
struct Part {
  std::unique_ptr<Builder> builder;
  /// The model's outputs, or else the tensors of `next` and then its rows.
  Refs outputs;
  std::optional<Stage> next;
  /// Which tensor of `next` must be on the host before it can go on.
  std::optional<std::size_t> needed;
};

/// The ops' inputs are the stage's tensors, in order.
Part specialise(const Graph& graph, const Packages& packages, const Stage& stage, bool fuses,
                std::uint64_t binding_bytes = UINT64_MAX);

/// Throws `unsupported`, with a count of each thing that is missing, for a model that cannot run.
void check_supported(const Graph& graph, const Packages& packages);

}  // namespace wgk::graph
