#include "runtime/generation.hpp"

#include <algorithm>
#include <random>
#include <ranges>

#include "core/fail.hpp"

namespace wgk::runtime {

GenerationState::GenerationState(std::shared_ptr<LanguageState> model,
                                 std::vector<std::vector<Token>> prompts,
                                 const GenerateOptions& options)
    : model_(std::move(model)),
      options_(model_->sampling().completed(options)),
      sequences_(std::move(prompts)),
      allowed_(sequences_.size(), options.max_tokens.value_or(INT64_MAX)) {
  for (const std::vector<Token>& prompt : sequences_) {
    if (prompt.empty()) {
      fail(ErrorCode::invalid_argument, "a prompt needs at least one token");
    }
    model_->check(prompt, options.max_tokens == 0 ? 0 : 1);
  }
  if (!options_.seed) {
    std::random_device entropy;
    options_.seed = std::uniform_int_distribution<std::uint64_t>()(entropy);
  }
}

bool GenerationState::wants(std::size_t row, std::size_t after) const {
  return std::cmp_greater(allowed_[row], after) &&
         std::cmp_less(sequences_[row].size() + after, model_->step().context);
}

void GenerationState::accept(std::size_t row, Token token) {
  if (token < 0 || token >= model_->step().vocabulary) {
    fail(ErrorCode::invalid_argument, "the model's logits after {} tokens are not finite",
         sequences_[row].size());
  }
  // The step that drew it stored the token before.
  std::vector<Token>& held = cache_->rows[row].tokens;
  held.insert(held.end(), sequences_[row].begin() + std::ssize(held), sequences_[row].end());
  sequences_[row].push_back(token);
  allowed_[row] =
      std::ranges::count(options_.stop_tokens.value(), token) != 0 ? 0 : allowed_[row] - 1;
  ready_.push_back({row, token});
}

Task<> GenerationState::read_prompts() {
  for (std::size_t index = 0; index < sequences_.size(); ++index) {
    const std::span<const Token> prompt = sequences_[index];
    Cache::Row& row = cache_->rows[index];
    // The last token runs in any case, for its logits.
    row.tokens.erase(std::ranges::mismatch(row.tokens, prompt.first(prompt.size() - 1)).in1,
                     row.tokens.end());
    Tensor drawn;
    while (row.tokens.size() < prompt.size()) {
      StepInputs inputs = co_await model_->sampler_inputs(
          options_, std::span(sequences_).subspan(index, 1), index, 0);
      drawn = co_await model_->feed(row, prompt, std::move(inputs));
    }
    Token token = 0;
    co_await read_bytes(Access::state(drawn), std::as_writable_bytes(std::span(&token, 1)));
    accept(index, token);
  }
  const std::size_t together = model_->step().is_in_place ? sequences_.size() : 1;
  for (std::size_t first = 0; first < sequences_.size(); first += together) {
    StepInputs inputs = co_await model_->going_on(
        *cache_, options_, std::span(sequences_).subspan(first, together), first);
    teams_.push_back({first, std::move(inputs)});
  }
}

Task<> GenerationState::advance(Team& team) {
  const auto rows =
      std::views::iota(team.first, team.first + static_cast<std::size_t>(team.inputs.size.rows));
  const auto is_wanted = [&](std::size_t row) { return wants(row, team.flights.size()); };
  while (team.flights.size() < 2 && std::ranges::any_of(rows, is_wanted)) {
    team.inputs.tokens = co_await model_->run(team.inputs, team.flights.empty());
    ++team.inputs.size.past;
    if (!model_->step().is_in_place) {
      cache_->rows[team.first].tensors = team.inputs.caches;
    }
    Flight& flight =
        team.flights.emplace_back(Flight{team.inputs.tokens, std::vector<Token>(rows.size())});
    flight.read.emplace(
        read_bytes(Access::state(flight.output), std::as_writable_bytes(std::span(flight.tokens))));
  }
  if (team.flights.empty()) {
    co_return;
  }
  Task<>& read = team.flights.front().read.value();
  co_await read;
  for (const std::size_t row : rows) {
    if (wants(row, 0)) {
      accept(row, team.flights.front().tokens[row - team.first]);
    }
  }
  team.flights.pop_front();
}

Task<std::optional<RowToken>> GenerationState::next() {
  if (is_working_) {
    fail(ErrorCode::invalid_argument,
         "this generation has failed, was interrupted, or is in use on another thread");
  }
  const auto goes_on = [&] {
    return std::ranges::any_of(std::views::iota(std::size_t{0}, sequences_.size()),
                               [&](std::size_t row) { return wants(row, 0); });
  };
  if (ready_.empty() && goes_on()) {
    is_working_ = true;
    if (!cache_) {
      cache_ = co_await model_->take_cache(sequences_.size());
    }
    cache_->is_sound = false;
    if (teams_.empty()) {
      co_await read_prompts();
    } else {
      for (Team& team : teams_) {
        co_await advance(team);
      }
    }
    cache_->is_sound = true;
    is_working_ = false;
    if (!goes_on()) {
      teams_.clear();
      cache_.reset();
    }
  }
  if (!ready_.empty()) {
    const RowToken item = ready_.front();
    ready_.pop_front();
    co_return item;
  }
  if (std::ranges::any_of(allowed_, [](std::int64_t count) { return count > 0; })) {
    fail(ErrorCode::limit_exceeded,
         "the context of {} tokens is full; shorten the prompt, set max_tokens, or load the model "
         "with a longer context",
         model_->step().context);
  }
  co_return std::nullopt;
}

}  // namespace wgk::runtime
