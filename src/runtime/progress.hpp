#pragma once

#include <map>

#include "compile/schedule.hpp"
#include "runtime/tensors.hpp"

namespace wgk::runtime {

/// What one run does between the parts of a model: it reads values back, counts the turns of loops
/// and collects their scan outputs. None of that is in a stage's key, so turns share a recording.
/// It needs the context's mutex.
class Progress {
 public:
  Progress(const ContextPtr& context, const graph::Graph& graph)
      : context_(context), graph_(graph) {}

  /// Takes a part's `next` and its outputs, and leaves the stage to go on from and its tensors.
  /// Says whether it waited for the GPU.
  Task<bool> advance(std::optional<std::size_t> needed, graph::Stage& stage,
                     std::vector<Tensor>& tensors);

 private:
  /// The rows so far, in a buffer that doubles.
  struct Pile {
    graph::Stage::OnDevice rows;
    LeasePtr buffer;
    std::uint64_t bytes = 0;
  };

  Task<> append(graph::Stage::OnDevice rows, Tensor tensor);

  const ContextPtr& context_;
  const graph::Graph& graph_;
  std::uint64_t parts_ = 0;
  std::map<graph::ValueId, std::int64_t> turns_;
  std::map<graph::ValueId, Pile> piles_;
};

}  // namespace wgk::runtime
