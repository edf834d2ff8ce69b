#include <chrono>
#include <functional>

#include "api/internal.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/tensor_word.hpp"
#include "cli/words.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "wgk/hub.hpp"
#include "wgk/language_model.hpp"

namespace wgk::cli {
namespace {

std::vector<Token> prompt_of(const std::vector<std::string>& words) {
  const auto [name, text] = split_assignment(words.front());
  if (name != "tokens" || words.size() > 1) {
    throw UsageError("give one prompt, as tokens='[1,2,3]'; python -m wgk.chat takes text");
  }
  const HostTensor given = read_tensor(text, {}, DType::int64);
  if (is_float(given.dtype) || given.shape.empty() ||
      given.shape.back() != element_count(given.shape)) {
    fail(ErrorCode::invalid_argument, "tokens must be one list of integers, not {} {}",
         to_string(given.dtype), to_string(given.shape));
  }
  const HostTensor ids = cast(given, DType::int64);
  return {elements<Token>(ids).begin(), elements<Token>(ids).end()};
}

LanguageModel open_language_model(const Options& options) {
  Progress progress;
  const auto path =
      hub::fetch_language_model(options.op, std::bind_front(&Progress::show_bytes, &progress));
  progress.clear();
  const Device device(device_options(options));
  api::set_chooser(device, profile_chooser(options, device.info()));
  return {device,
          path,
          {.weights = options.weights.empty()     ? Weights::as_stored
                      : options.weights == "int8" ? Weights::int8
                                                  : Weights::int4,
           .context = options.context,
           .progress = std::bind_front(&Progress::show_bytes, &progress, "weights")}};
}

}  // namespace

Status generate_command(const Options& options) {
  const auto seconds = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const std::vector<Token> prompt = prompt_of(options.words);
  const LanguageModel model = open_language_model(options);
  const double loaded = seconds();
  std::vector<Token> tokens;
  double first = loaded;
  const auto finish = [&] {
    const double rate =
        tokens.size() > 1 ? static_cast<double>(tokens.size() - 1) / (seconds() - first) : 0;
    if (options.json) {
      print_json(Value::Record{{"model", options.op},
                               {"tokens", tokens},
                               {"loadSeconds", loaded},
                               {"firstTokenSeconds", first},
                               {"tokensPerSecond", rate}});
    } else {
      fmt::print("{}]\n", tokens.empty() ? "[" : "");
    }
  };
  Generation<Token> generation = model.generate(prompt, options.generation);
  try {
    for (const Token token : generation) {
      first = tokens.empty() ? seconds() : first;
      if (!options.json) {
        fmt::print("{}{}", tokens.empty() ? "[" : ", ", token);
        flush_output();
      }
      tokens.push_back(token);
    }
  } catch (const Error&) {
    // What came before the context filled is still worth having.
    finish();
    throw;
  }
  finish();
  return Status::success;
}

}  // namespace wgk::cli
