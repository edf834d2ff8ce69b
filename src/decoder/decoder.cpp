#include "decoder/decoder.hpp"

#include "core/fail.hpp"
#include "decoder/architectures.hpp"
#include "decoder/context_length.hpp"
#include "onnx/read.hpp"

namespace wgk::decoder {
namespace {

// Positions are exact in float32 up to here.
constexpr std::int64_t max_context = std::int64_t{1} << 24;

Hints hints_of(const Config& config, const Config& genai) {
  const std::int64_t width = config.count("hidden_size", config.count("n_embd", 0));
  const std::int64_t heads = config.count("num_attention_heads", config.count("n_head", 1));
  const std::int64_t positions =
      config.count("max_position_embeddings", config.count("n_positions", 0));
  std::int64_t longest = genai.count("context_length", positions);
  // Where a graph leaves LongRoPE's change of angles to its provider.
  const Json providers = genai["decoder"]["session_options"].json().flatten();
  for (const auto& option : providers.items()) {
    if (option.key().ends_with("/multiRotaryCacheConcatOffset") ||
        option.key().ends_with("/multi_rotary_cache_concat_offset")) {
      const Json number = Json::parse(
          option.value().is_string() ? option.value().get<std::string>() : "", nullptr, false);
      longest = number.is_number_unsigned() ? number.get<std::int64_t>() : longest;
    }
  }
  return {genai["decoder"].count("head_size", config.count("head_dim", width / heads)),
          genai.count("vocab_size", config.count("vocab_size", 0)), longest};
}

}  // namespace

Decoder read_decoder(const Files& files, const LanguageModelOptions& options) {
  const std::int64_t context = options.context.value_or(default_context);
  for (const auto& [name, value] : {std::pair("context", context), {"chunk", options.chunk}}) {
    if (value < 1 || value > max_context) {
      fail(value < 1 ? ErrorCode::invalid_argument : ErrorCode::limit_exceeded,
           "{} is {}, but must be from 1 to {}", name, value, max_context);
    }
  }
  const Config config(files.config);
  const Config genai(files.genai_config);
  const bool is_genai = !files.genai_config.empty();
  Sampling sampling(is_genai                          ? genai["search"]
                    : files.generation_config.empty() ? config
                                                      : Config(files.generation_config),
                    is_genai ? genai["model"] : config);
  graph::Graph graph;
  Hints hints;
  if (files.onnx.empty()) {
    graph = build_graph(config, Checkpoint(files.shards), context);
  } else {
    graph = onnx::read_model(files.onnx);
    graph::check_supported(graph, graph::Packages());
    hints = hints_of(config, genai["model"]);
  }
  Step step = make_step(graph, hints, options);
  return {std::move(graph), std::move(step), std::move(sampling)};
}

}  // namespace wgk::decoder
