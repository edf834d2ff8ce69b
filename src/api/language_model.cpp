#include "wgk/language_model.hpp"

#include <algorithm>

#include "api/blocking.hpp"
#include "api/internal.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "runtime/generation.hpp"

namespace wgk {

using runtime::Access;

std::optional<RowToken> runtime::next_token(GenerationState& generation) {
  api::Locked device(generation.context());
  return device.wait(generation.next());
}

LanguageModel::LanguageModel(const Device& device, const std::filesystem::path& path,
                             const LanguageModelOptions& options) {
  try {
    state_ = std::make_shared<runtime::LanguageState>(
        Access::context(device), decoder::read_decoder(decoder::find_files(path), options),
        options.chunk);
    api::Locked locked(*state_->context());
    locked.wait(state_->load(options.progress));
  } catch (const Error& error) {
    throw prefixed("cannot load " + path.string(), error);
  }
}

std::int64_t LanguageModel::context() const { return state_->step().context; }
std::int64_t LanguageModel::vocabulary() const { return state_->step().vocabulary; }
GenerateOptions LanguageModel::defaults() const { return state_->sampling().completed({}); }

HostTensor LanguageModel::logits(const std::vector<Token>& tokens) const {
  state_->check(tokens, 0);
  HostTensor result = zeros(DType::float32, {std::ssize(tokens), vocabulary()});
  api::Locked device(*state_->context());
  device.wait(state_->logits(tokens, [&](std::uint64_t at, std::span<const std::byte> piece) {
    std::ranges::copy(piece, &result.bytes[at]);
  }));
  return result;
}

Generation<Token> LanguageModel::generate(const std::vector<Token>& prompt,
                                          const GenerateOptions& options) const {
  return Generation<Token>(generate_batch({prompt}, options).state_);
}

Generation<RowToken> LanguageModel::generate_batch(const std::vector<std::vector<Token>>& prompts,
                                                   const GenerateOptions& options) const {
  return Generation<RowToken>(std::make_shared<runtime::GenerationState>(state_, prompts, options));
}

PreparedCall api::prepare_step(const LanguageModel& model, std::int64_t tokens, std::int64_t past) {
  runtime::LanguageState& state = *Access::state(model);
  Locked device(*state.context());
  return Access::make<PreparedCall>(device.wait(state.prepare(tokens, past)));
}

}  // namespace wgk
