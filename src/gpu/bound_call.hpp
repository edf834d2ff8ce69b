#pragma once

#include <span>
#include <string>
#include <vector>

#include "gpu/programs.hpp"

namespace wgk::gpu {

/// A program with its tensors and scratch. Nothing of it is queued yet.
struct BoundCall {
  ProgramPtr program;
  std::vector<Tensor> ports;  ///< As in the plan.
  std::vector<LeasePtr> scratch;
  /// One piece, but for a new one after each pass with `submitAfter`.
  std::vector<WorkPtr> pieces;

  [[nodiscard]] Tensors outputs() const;
  [[nodiscard]] Range scratch_range(std::size_t index) const;
};

/// Checks how the tensors overlap, takes scratch and makes the bind groups. Needs the lock.
BoundCall bind(const ContextPtr& context, const std::string& name, ProgramPtr program,
               std::vector<Tensor> ports, Contents scratch_contents);

struct PreparedState {
  ContextPtr context;
  BoundCall call;
  Tensors outputs;

  [[nodiscard]] const WorkPtr& work() const { return call.pieces.front(); }
};

}  // namespace wgk::gpu
