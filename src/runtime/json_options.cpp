#include "runtime/json_options.hpp"

#include "core/fail.hpp"
#include "core/options.hpp"

namespace wgk::runtime {

Call call_options(const Json& json) {
  Call call;
  JsonOptions(json)
      .read("attrs", call.attributes)
      .read("args", call.arguments)
      .read("wanted", call.wanted)
      .read("tunables", call.tunables)
      .read("variant", call.variant)
      .finish();
  return call;
}

LanguageModelOptions language_model_options(const Json& json) {
  LanguageModelOptions options;
  std::optional<std::string> weights;
  JsonOptions(json)
      .read("weights", weights)
      .read("context", options.context)
      .read("chunk", options.chunk)
      .finish();
  if (weights && weights != "int8" && weights != "int4") {
    fail(ErrorCode::invalid_argument,
         R"(weights is {:.40?}, but must be "int8" or "int4", or left out)", *weights);
  }
  options.weights = !weights            ? Weights::as_stored
                    : weights == "int8" ? Weights::int8
                                        : Weights::int4;
  return options;
}

GenerateOptions generate_options(const Json& json) {
  GenerateOptions options;
  JsonOptions(json)
      .read("maxTokens", options.max_tokens)
      .read("temperature", options.temperature)
      .read("topK", options.top_k)
      .read("topP", options.top_p)
      .read("minP", options.min_p)
      .read("repetitionPenalty", options.repetition_penalty)
      .read("seed", options.seed)
      .read("stopTokens", options.stop_tokens)
      .finish();
  return options;
}

}  // namespace wgk::runtime
