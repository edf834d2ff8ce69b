#include "jinja/variables.hpp"

namespace wgk::jinja {

Value LoopState::field(std::string_view name) const {
  const std::size_t remaining = items.size() - index;
  if (name == "index" || name == "index0") {
    return name == "index" ? index + 1 : index;
  }
  if (name == "first" || name == "last") {
    return name == "first" ? index == 0 : remaining == 1;
  }
  if (name == "revindex" || name == "revindex0") {
    return name == "revindex" ? remaining : remaining - 1;
  }
  if (name == "length") {
    return items.size();
  }
  if (name == "previtem" && index > 0) {
    return items[index - 1];
  }
  return name == "nextitem" && remaining > 1 ? items[index + 1] : Value();
}

Value LoopState::to_dict() const {
  Dict fields;
  for (const char* name : {"index", "index0", "revindex", "revindex0", "first", "last", "length",
                           "previtem", "nextitem"}) {
    fields.set(name, field(name));
  }
  return fields;
}

Variables::Frame::Frame(Variables& variables)
    : variables_(variables),
      mark_(variables.mark()),
      outer_(std::exchange(variables.frame_, ++variables.frames_made_)) {}

Variables::Frame::~Frame() {
  for (auto& hidden = variables_.hidden_; hidden.size() > mark_; hidden.pop_back()) {
    variables_[hidden.back().first] = std::move(hidden.back().second);
  }
  variables_.frame_ = outer_;
}

Variables::Rewind::Rewind(Variables& variables, std::size_t mark) : variables_(variables) {
  undone_.reserve(variables.mark() - mark);
  for (auto& hidden = variables.hidden_; hidden.size() > mark; hidden.pop_back()) {
    std::swap(variables[hidden.back().first], hidden.back().second);
    undone_.push_back(std::move(hidden.back()));
  }
}

Variables::Rewind::~Rewind() {
  for (; !undone_.empty(); undone_.pop_back()) {
    std::swap(variables_[undone_.back().first], undone_.back().second);
    variables_.hidden_.push_back(std::move(undone_.back()));
  }
}

void Variables::assign(std::uint32_t symbol, Value value, const LoopState* loop) {
  Binding& binding = bindings_[symbol];
  if (binding.frame != frame_) {
    hidden_.emplace_back(symbol, std::move(binding));
  }
  binding = {std::move(value), loop, frame_};
}

}  // namespace wgk::jinja
