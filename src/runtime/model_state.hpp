#pragma once

#include <memory>
#include <set>

#include "runtime/calls.hpp"
#include "runtime/loaded_model.hpp"
#include "runtime/recording.hpp"

namespace wgk::runtime {

/// A model on a device: its weights, its recordings by shape, and the working buffers that they
/// share. It needs the context's mutex.
class ModelState {
 public:
  ModelState(ContextPtr context, std::shared_ptr<const LoadedModel> model);

  [[nodiscard]] const ContextPtr& context() const { return context_; }

  Task<Tensors> run(const Tensors& inputs);
  Task<std::shared_ptr<PreparedState>> prepare(const Tensors& inputs);

  // These take the stage's tensors in its order.
  /// `is_gpu_idle` has a long run submit its start at once.
  Task<std::vector<Tensor>> run(graph::Stage stage, std::vector<Tensor> tensors, bool is_gpu_idle);
  Task<std::shared_ptr<PreparedState>> prepare(graph::Stage stage, std::vector<Tensor> tensors);
  /// Does now what the stage's first run would wait for.
  Task<> load(graph::Stage stage, UploadProgress progress);

 private:
  using RecordingPtr = std::shared_ptr<Recording>;

  /// Also gives the tensors in the stage's order.
  graph::Stage first_stage(const Tensors& inputs, std::vector<Tensor>& tensors) const;
  /// Adds the state of the random operators, if the model has any.
  Task<> add_random(graph::Stage& stage, std::vector<Tensor>& tensors);
  Task<RecordingPtr> recording_for(const graph::Stage& stage, UploadProgress progress = {});
  [[nodiscard]] graph::Part specialised(const graph::Stage& stage) const;
  Task<> make_room(const Recording& recording);
  Task<std::vector<Tensor>> new_outputs(const Recording& recording,
                                        const std::vector<Tensor>& inputs, Contents contents) const;
  [[nodiscard]] Tensors named(const std::vector<Tensor>& outputs) const;

  ContextPtr context_;
  std::shared_ptr<const LoadedModel> model_;
  HeldWeights weights_;
  LruCache<RecordingPtr> recordings_;
  std::set<std::size_t> started_;  ///< The nodes at which a recording has begun.
  std::vector<LeasePtr> working_;
  Tensor random_;
};

}  // namespace wgk::runtime
