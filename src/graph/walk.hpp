#pragma once

#include <map>

#include "graph/specialise.hpp"

namespace wgk::graph {

/// Applies the rules of a graph's nodes, from a stage on. It follows jumps and unrolls short loops.
/// Any other loop stops it at the end of each turn, with all that varies on the device, so that the
/// next stage is the same one again.
class Walk {
 public:
  Walk(const Graph& graph, Builder& builder, const Stage& stage);

  /// The model's outputs. Throws `ValueNeeded`, with no value if it is only a turn that ends.
  Refs run();
  /// The number of a loop's turn, if a rule needs a value that follows from that alone.
  [[nodiscard]] ValueId turn_behind(ValueId needed) const;
  /// Keeps all that the rest of the model reads.
  void stop(ValueId needed, Part& part);

 private:
  void run_to(std::size_t end);
  Refs refs_of(const std::vector<ValueId>& values);
  // These say whether the node jumps.
  bool step(const Node& node);
  bool enter(const Node& node, Refs given);
  bool end_turn(const Node& node, Refs given);
  /// Gives the scan outputs of a loop that takes no turn the shapes that a turn would.
  void rehearse(const Node& again, std::size_t first_row, Refs& outputs);
  void mark_reads(std::size_t first, std::size_t end, std::vector<bool> is_written,
                  std::vector<bool>& is_live, bool goes_round) const;

  const Graph& graph_;
  Builder& builder_;
  const Stage& stage_;
  Refs values_;
  std::map<ValueId, Refs> rows_;  ///< Of the scan outputs of loops that have not ended.
  std::size_t at_;
  std::int64_t unrolled_ = 0;  ///< Nodes.
  std::optional<Stage::TurnEnd> turn_end_;
};

}  // namespace wgk::graph
