#pragma once

#include <memory>
#include <span>
#include <vector>

#include "decoder/decoder.hpp"
#include "runtime/model_state.hpp"

namespace wgk::runtime {

/// The keys and values of some sequences.
struct Cache {
  struct Row {
    std::vector<Token> tokens;    ///< Those that it is known to hold.
    std::vector<Tensor> tensors;  ///< In the order of the step's caches.
  };

  std::vector<Row> rows;
  std::vector<Tensor> whole;  ///< What the rows are parts of, if they are updated in place.
  /// False from the start of some work on it until that has been seen to succeed.
  bool is_sound = true;
};

/// What a step takes. Without `settings` it gives logits.
struct StepInputs {
  decoder::Step::Size size;
  std::vector<Tensor> caches;
  Tensor tokens, positions, last, settings, random, seen;
};

/// A language model on a device. What returns a `Task` needs the context's mutex.
class LanguageState {
 public:
  LanguageState(const ContextPtr& context, decoder::Decoder decoder, std::int64_t chunk);

  [[nodiscard]] const ContextPtr& context() const { return model_.context(); }
  [[nodiscard]] const decoder::Step& step() const { return step_; }
  [[nodiscard]] const decoder::Sampling& sampling() const { return sampling_; }
  /// Throws unless they are in the vocabulary, and leave room for so many more.
  void check(std::span<const Token> tokens, std::int64_t room) const;

  /// Allocates the cache, uploads the weights, and compiles a step of generation.
  Task<> load(UploadProgress progress);
  /// float32 [tokens, vocabulary], a piece at a time. The tokens must have been checked.
  Task<> logits(std::span<const Token> tokens, gpu::Queue::Sink sink);

  /// One that no one else has, for as long as the caller holds it.
  Task<std::shared_ptr<Cache>> take_cache(std::size_t rows);
  /// Adds the next chunk of `tokens` to what the row holds, and gives the step's output. `inputs`
  /// has the sampler's part.
  Task<Tensor> feed(Cache::Row& row, std::span<const Token> tokens, StepInputs inputs);
  /// The sampler's part for these sequences, which have each drawn so often. Row 0 is the `first`
  /// of its batch.
  Task<StepInputs> sampler_inputs(const GenerateOptions& options,
                                  std::span<const std::vector<Token>> sequences, std::size_t first,
                                  std::uint32_t draws) const;
  /// The whole of a step that goes on from the last token of each sequence.
  Task<StepInputs> going_on(const Cache& cache, const GenerateOptions& options,
                            std::span<const std::vector<Token>> sequences, std::size_t first) const;
  /// Queues a step, and leaves in `inputs` the caches of the next.
  Task<Tensor> run(StepInputs& inputs, bool is_gpu_idle);
  /// A greedy step of so many tokens after so many, to be timed.
  Task<std::shared_ptr<PreparedState>> prepare(std::int64_t tokens, std::int64_t past);

 private:
  [[nodiscard]] std::pair<graph::Stage, std::vector<Tensor>> stage_of(
      const StepInputs& inputs) const;
  Task<> fill_chunk(StepInputs& inputs, std::span<const Token> tokens, std::int64_t past) const;

  decoder::Step step_;
  decoder::Sampling sampling_;
  std::int64_t chunk_;
  ModelState model_;
  std::shared_ptr<Cache> cache_;
};

}  // namespace wgk::runtime
