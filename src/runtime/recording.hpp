#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "compile/schedule.hpp"
#include "runtime/binding.hpp"
#include "runtime/uploader.hpp"

// All of this needs the context's mutex.
namespace wgk::runtime {

/// A model's weights on the device, by their keys. Each stays while a recording uses it.
using HeldWeights = std::unordered_map<std::string, std::weak_ptr<const Lease>>;

/// A schedule with its pipelines and its weights. It lacks only a run's tensors and working
/// buffers.
class Recording {
 public:
  /// Compiles, uploads what `weights` lacks, and queues the work on weights alone.
  static Task<std::shared_ptr<Recording>> make(const ContextPtr& context, const graph::Part& part,
                                               HeldWeights& weights, UploadProgress progress = {});

  [[nodiscard]] const compile::Schedule& schedule() const { return schedule_; }
  /// Roughly what keeping it costs, apart from the weights that were there before it.
  [[nodiscard]] std::uint64_t bytes(bool with_weights) const;
  [[nodiscard]] std::vector<std::string> dispatch_names() const;

  /// One run. The bind groups on `working` are kept for the next, until `forget_buffers`.
  std::shared_ptr<gpu::Work> work(Context& context, const std::vector<Tensor>& inputs,
                                  const std::vector<Tensor>& outputs,
                                  const std::vector<LeasePtr>& working);
  void forget_buffers() { kept_.assign(kept_.size(), {}); }

 private:
  Task<> load_weights(const ContextPtr& context, const HeldWeights& weights, Uploader& uploader);
  Task<> run_setup(const ContextPtr& context, const std::vector<ProgramPtr>& programs,
                   Uploader& uploader);
  [[nodiscard]] Range range_of(const compile::Schedule::Value& value,
                               const std::vector<Tensor>& inputs,
                               const std::vector<Tensor>& outputs,
                               const std::vector<LeasePtr>& working) const;

  compile::Schedule schedule_;
  std::vector<ProgramPtr> programs_;  ///< By step.
  std::vector<LeasePtr> weights_;     ///< By value.
  std::vector<std::vector<WorkPtr>>
      kept_;  ///< By step; empty for one that touches a run's own tensors.
  std::shared_ptr<const gpu::Alarm> alarm_;
  std::uint64_t host_bytes_ = 0;
  std::uint64_t new_weight_bytes_ = 0;
};

}  // namespace wgk::runtime
