#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "jinja/value.hpp"

namespace wgk::jinja {

/// Where a `for` stands. It becomes a dict only if a template uses `loop` as a whole.
struct LoopState {
  const List& items;
  std::size_t index = 0;

  /// Undefined for a name that is no field.
  [[nodiscard]] Value field(std::string_view name) const;
  [[nodiscard]] Value to_dict() const;
};

/// The variables of one render. Scoping is dynamic, so each name has one current binding and a
/// lookup is an array access. A frame records the bindings it hides and restores them at its end.
class Variables {
 public:
  struct Binding {
    Value value;
    /// If set, it stands for `value`.
    const LoopState* loop = nullptr;
    /// 0 until the name is assigned or fetched from the caller's scope.
    std::uint32_t frame = 0;
  };

  class Frame {
   public:
    explicit Frame(Variables& variables);
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame();

   private:
    Variables& variables_;
    std::size_t mark_;
    std::uint32_t outer_;
  };

  /// While it lives, the variables are as they were at `mark`.
  class Rewind {
   public:
    Rewind(Variables& variables, std::size_t mark);
    Rewind(const Rewind&) = delete;
    Rewind& operator=(const Rewind&) = delete;
    ~Rewind();

   private:
    Variables& variables_;
    std::vector<std::pair<std::uint32_t, Binding>> undone_;
  };

  static constexpr std::uint32_t root_frame = 1;

  explicit Variables(std::size_t symbols) : bindings_(symbols) {}

  [[nodiscard]] bool empty() const noexcept { return bindings_.empty(); }
  [[nodiscard]] std::size_t mark() const noexcept { return hidden_.size(); }
  Binding& operator[](std::uint32_t symbol) { return bindings_[symbol]; }
  void assign(std::uint32_t symbol, Value value, const LoopState* loop = nullptr);

 private:
  std::vector<Binding> bindings_;
  std::vector<std::pair<std::uint32_t, Binding>> hidden_;
  std::uint32_t frame_ = root_frame;
  std::uint32_t frames_made_ = root_frame;
};

}  // namespace wgk::jinja
