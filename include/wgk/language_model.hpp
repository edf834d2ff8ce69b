#pragma once

#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "wgk/device.hpp"
#include "wgk/generation_options.hpp"

namespace wgk {

namespace runtime {
class LanguageState;
class GenerationState;
std::optional<RowToken> next_token(GenerationState& generation);
}  // namespace runtime

/// Tokens as they are made, for one thread at a time. Dropping it stops them.
template <class Item>
class Generation {
 public:
  class Iterator {
   public:
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Generation& generation) : generation_(&generation) { ++*this; }
    Item operator*() const { return item_.value(); }
    Iterator& operator++() {
      item_ = generation_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !item_; }

   private:
    Generation* generation_;
    std::optional<Item> item_;
  };

  /// Waits for a token, or gives nothing after the last. Throws `limit_exceeded` once the context
  /// is full.
  std::optional<Item> next() {
    const std::optional<RowToken> item = state_ ? runtime::next_token(*state_) : std::nullopt;
    if constexpr (std::is_same_v<Item, Token>) {
      return item ? std::optional(item->token) : std::nullopt;
    } else {
      return item;
    }
  }
  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() { return {}; }

 private:
  friend class LanguageModel;
  explicit Generation(std::shared_ptr<runtime::GenerationState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::GenerationState> state_;
};

/// A decoder on a device. Copies share it, and any thread may use it.
///
/// It keeps one cache, and a prompt skips the tokens that it shares with what that holds. A
/// generation that starts while another is unfinished gets a cache of its own.
class LanguageModel {
 public:
  /// `path` is a Hugging Face or ONNX Runtime GenAI folder, or a decoder's .onnx file.
  LanguageModel(const Device& device, const std::filesystem::path& path,
                const LanguageModelOptions& options = {});
  /// A move copies, so a `LanguageModel` is never empty.
  LanguageModel(const LanguageModel&) = default;
  LanguageModel& operator=(const LanguageModel&) = default;

  [[nodiscard]] std::int64_t context() const;
  [[nodiscard]] std::int64_t vocabulary() const;
  /// The model's own. `max_tokens` and `seed` are empty.
  [[nodiscard]] GenerateOptions defaults() const;

  /// float32 [tokens, vocabulary], from an empty cache.
  [[nodiscard]] HostTensor logits(const std::vector<Token>& tokens) const;
  [[nodiscard]] Generation<Token> generate(const std::vector<Token>& prompt,
                                           const GenerateOptions& options = {}) const;
  /// Each prompt has a whole context. One that fills it throws after the others have ended.
  [[nodiscard]] Generation<RowToken> generate_batch(const std::vector<std::vector<Token>>& prompts,
                                                    const GenerateOptions& options = {}) const;

 private:
  friend struct runtime::Access;

  std::shared_ptr<runtime::LanguageState> state_;
};

}  // namespace wgk
