#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/binding.hpp"

// Single calls of a package. All need the context's mutex.
namespace wgk::runtime {

struct KernelState {
  ContextPtr context;
  std::shared_ptr<Programs> programs;
};

/// Work that owns all its memory: one call, or a whole model's.
struct PreparedState {
  ContextPtr context;
  WorkPtr work;
  Tensors outputs;
  std::string variant;
  std::vector<std::string> dispatch_names;
  std::vector<Range> scratch;
  ProgramPtr program;                             ///< Null for a model.
  std::vector<std::shared_ptr<const void>> held;  ///< Its buffers' leases.
};

/// Adds the pieces to the queue, and waits between them.
Task<> enqueue(gpu::Queue& queue, std::vector<WorkPtr> pieces);

Task<Tensors> call(const KernelState& kernel, const Call& call);
Task<std::shared_ptr<PreparedState>> prepare(const KernelState& kernel, const Call& call);

}  // namespace wgk::runtime
