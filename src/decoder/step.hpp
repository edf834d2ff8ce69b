#pragma once

#include "graph/specialise.hpp"
#include "wgk/generation_options.hpp"

namespace wgk::decoder {

using graph::ValueId;

/// A decoder's graph as one step of generation: from some tokens of each sequence to its next. With
/// no `settings`, it gives every token's logits instead.
struct Step {
  struct Cache {
    ValueId value;
    std::int64_t heads;
    std::int64_t depth;
    DType dtype;
  };

  /// What the host must know of a run.
  struct Size {
    std::int64_t rows = 1;
    std::int64_t tokens = 1;
    std::int64_t past = 0;  ///< Of the longest sequence.
    std::int64_t top_k = 0;
  };

  /// With no tensors yet. Many sizes share one, unless the cache grows.
  [[nodiscard]] graph::Stage stage(const Size& size) const;

  /// Whether the caches have the whole context, and are updated in place. Otherwise the graph's
  /// further outputs are the caches of the next step, and it takes one sequence at a time.
  bool is_in_place = false;
  std::int64_t context = 0;
  std::int64_t vocabulary = 0;
  /// Whether it has logits only for the last token that it is given, which then cannot be padding.
  bool gives_last_only = false;
  std::vector<Cache> caches;
  // Tensors: the ports of wgk.Draw, and the index of the last token if there are several.
  ValueId tokens = 0, positions = 0, settings = 0, random = 0, seen = 0, last = 0;
  // On the host.
  ValueId offsets = 0, mask_shape = 0, total = 0, past = 0, top_k = 0;
};

/// What a graph's ports may leave open. 0 if it is not known.
struct Hints {
  std::int64_t head_depth = 0;
  std::int64_t vocabulary = 0;
  std::int64_t max_context = 0;
};

/// Turns `graph`, which has the ports of an ONNX decoder, into its step.
Step make_step(graph::Graph& graph, const Hints& hints, const LanguageModelOptions& options);

}  // namespace wgk::decoder
