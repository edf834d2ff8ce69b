#pragma once

#include "core/json.hpp"
#include "wgk/generation_options.hpp"
#include "wgk/kernel.hpp"

// Under the names that C and JavaScript share.
namespace wgk::runtime {

/// Without its tensors.
Call call_options(const Json& json);
LanguageModelOptions language_model_options(const Json& json);
GenerateOptions generate_options(const Json& json);

}  // namespace wgk::runtime
