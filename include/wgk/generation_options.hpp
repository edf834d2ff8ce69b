#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace wgk {

using Token = std::int64_t;

/// Quantised weights have a scale for each 32. With `int4`, the matrix that gives the logits keeps
/// 8 bits.
enum class Weights { as_stored, int8, int4 };

struct LanguageModelOptions {
  Weights weights = Weights::as_stored;
  /// How many tokens a sequence may have. By default 4,096, or an ONNX model's limit if it is less.
  std::optional<std::int64_t> context = {};
  /// How many tokens of a prompt run at once. Fewer need less memory.
  std::int64_t chunk = 512;
  /// Called with counts of bytes while the weights upload. An exception from it cancels the load.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress = {};
};

/// What is left out comes from the model's generation_config.json. The penalty applies first, then
/// the temperature, top-k, top-p and min-p.
struct GenerateOptions {
  /// Without it, a reply runs to a stop token.
  std::optional<std::int64_t> max_tokens = {};
  /// 0 takes the likeliest token. So does a model whose `do_sample` is not set, unless this or one
  /// of the next three is given.
  std::optional<double> temperature = {};
  std::optional<std::int64_t> top_k = {};  ///< 0 for all.
  std::optional<double> top_p = {};
  std::optional<double> min_p = {};
  /// On every token that the prompt or the reply holds.
  std::optional<double> repetition_penalty = {};
  /// By default a new one each time.
  std::optional<std::uint64_t> seed = {};
  /// One of these ends a reply, as its last token.
  std::optional<std::vector<Token>> stop_tokens = {};
};

/// A token, and which prompt of a batch it continues.
struct RowToken {
  std::size_t row;
  Token token;
};

}  // namespace wgk
