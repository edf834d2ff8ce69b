#include "bench/input_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/internal.hpp"

namespace wgk::bench {
namespace {

std::string number_text(const std::optional<testing::Number>& number) {
  return number ? fmt::format("{}:{}", number->real, number->integer_bits.value_or(0)) : "none";
}

/// Empty for what cannot be shared.
std::string recipe_of(const plan::Port& port, const testing::Data& data) {
  using Kind = testing::Data::Kind;
  const bool is_noise =
      data.kind == Kind::normal || data.kind == Kind::uniform || data.kind == Kind::randint;
  if (!is_noise || port.is_output || data.order != testing::Data::Order::as_made ||
      !data.sprinkles.empty() || !data.set.empty()) {
    return "";
  }
  return fmt::format("{} {} {} {} {} {} {} {} {}", port.name, to_string(port.type.dtype),
                     static_cast<int>(gpu::storage_of(port)), static_cast<int>(data.kind),
                     data.seed, data.scale, data.offset, number_text(data.min),
                     number_text(data.max));
}

}  // namespace

Tensor InputCache::find(const plan::Port& port, const testing::Data& data) {
  const auto entry = std::ranges::find(entries_, recipe_of(port, data), &Entry::recipe);
  if (entry == entries_.end() ||
      element_count(entry->tensor.shape()) < element_count(port.type.shape)) {
    return {};
  }
  entries_.splice(entries_.begin(), entries_, entry);
  return gpu::view(entry->tensor, 0, port.type.dtype, port.type.shape, gpu::storage_of(port));
}

void InputCache::add(const plan::Port& port, const testing::Data& data, const Tensor& tensor) {
  const std::string recipe = recipe_of(port, data);
  if (recipe.empty()) {
    return;
  }
  std::erase_if(entries_, [&](const Entry& entry) { return entry.recipe == recipe; });
  entries_.push_front({recipe, tensor});
  std::uint64_t total = 0;
  for (const Entry& entry : entries_) {
    total += entry.tensor.byte_size();
  }
  while (total > capacity_bytes_) {
    total -= entries_.back().tensor.byte_size();
    entries_.pop_back();
  }
}

}  // namespace wgk::bench
