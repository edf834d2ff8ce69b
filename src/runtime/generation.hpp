#pragma once

#include <deque>
#include <list>

#include "runtime/language_state.hpp"

namespace wgk::runtime {

/// Replies to some prompts. Tokens and positions stay on the GPU, so a step is queued before the
/// one before it has been read, and the GPU never waits for the host.
class GenerationState {
 public:
  /// Throws for bad prompts or options. It does no work.
  GenerationState(std::shared_ptr<LanguageState> model, std::vector<std::vector<Token>> prompts,
                  const GenerateOptions& options);

  [[nodiscard]] Context& context() const { return *model_->context(); }
  /// Needs the context's mutex.
  Task<std::optional<RowToken>> next();

 private:
  /// A step that is queued, and the read of its tokens.
  struct Flight {
    Tensor output;
    std::vector<Token> tokens;
    std::optional<Task<>> read;
  };

  /// Neighbouring rows that step together.
  struct Team {
    std::size_t first = 0;
    StepInputs inputs;
    std::list<Flight> flights;
  };

  Task<> read_prompts();
  Task<> advance(Team& team);
  /// Whether the row is to get more than so many further tokens.
  [[nodiscard]] bool wants(std::size_t row, std::size_t after) const;
  void accept(std::size_t row, Token token);

  std::shared_ptr<LanguageState> model_;
  GenerateOptions options_;
  std::vector<std::vector<Token>> sequences_;
  std::vector<std::int64_t> allowed_;  ///< By row: how many more tokens its reply may have.
  std::deque<RowToken> ready_;
  std::shared_ptr<Cache> cache_;
  std::list<Team> teams_;
  bool is_working_ = false;
};

}  // namespace wgk::runtime
