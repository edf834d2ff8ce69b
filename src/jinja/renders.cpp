#include "jinja/renders.hpp"

#include <algorithm>
#include <bit>

namespace wgk::jinja {
namespace {

constexpr std::size_t max_renders = 16;
constexpr std::size_t max_text_bytes = 1U << 16U;
constexpr std::size_t max_read_weight = 1U << 12U;

bool is_same(const Value& a, const Value& b) {
  if (a.kind() != b.kind() || a.is_tuple() != b.is_tuple()) {
    return false;
  }
  if (a.is_number() || a.is_bool()) {
    return std::bit_cast<std::uint64_t>(a.to_number()) ==
           std::bit_cast<std::uint64_t>(b.to_number());
  }
  const auto is_same_member = [](const Dict::Member& x, const Dict::Member& y) {
    return x.key == y.key && is_same(x.value, y.value);
  };
  return a.object() == b.object() || (a.is_string() && a.as_string() == b.as_string()) ||
         (a.is_list() && std::ranges::equal(a.as_list(), b.as_list(), is_same)) ||
         (a.is_dict() && std::ranges::equal(a.as_dict(), b.as_dict(), is_same_member));
}

bool still_holds(const Read& read, const Scope& scope) {
  const Value* value = scope.find(read.variable);
  if (read.member) {
    value = value != nullptr && value->is_dict() ? value->as_dict().find(*read.member) : nullptr;
    return value != nullptr && is_same(*value, read.value);
  }
  return is_same(value != nullptr ? *value : Value(), read.value);
}

}  // namespace

std::optional<std::string> Renders::find(const Scope& scope, Budget* budget) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(renders_, [&](const Render& render) {
    return std::ranges::all_of(render.reads,
                               [&](const Read& read) { return still_holds(read, scope); });
  });
  if (found == renders_.end()) {
    return std::nullopt;
  }
  renders_.splice(renders_.begin(), renders_, found);
  Budget(SIZE_MAX, budget).spend(found->steps);
  return found->text;
}

void Renders::add(std::vector<Read> reads, const std::string& text, std::size_t steps) {
  std::size_t weight = 0;
  for (const Read& read : reads) {
    weight += read.value.weight();
  }
  if (text.size() <= max_text_bytes && weight <= max_read_weight) {
    const std::scoped_lock lock(mutex_);
    renders_.push_front({std::move(reads), text, steps});
    renders_.resize(std::min(renders_.size(), max_renders));
  }
}

}  // namespace wgk::jinja
