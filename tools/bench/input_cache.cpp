#include "bench/input_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "api/internal.hpp"

namespace wgk::bench {
namespace {

std::string number_text(const std::optional<testing::Number>& number) {
  return number ? fmt::format("{}:{}", number->real, number->integer_bits.value_or(0)) : "none";
}

/// With the port's name, so that two inputs of a call never share the GPU's caches.
std::string recipe_of(const plan::Port& port, const testing::Data& data) {
  return fmt::format("{} {} {} {} {} {} {} {} {} {}", port.name, to_string(port.type.dtype),
                     static_cast<int>(plan::storage_of(port)), static_cast<int>(data.kind),
                     data.seed, data.scale, data.offset, data.quantum, number_text(data.min),
                     number_text(data.max));
}

}  // namespace

struct InputCache::Entry {
  std::string recipe;
  HostTensor host;
  Tensor uploaded;
};

bool InputCache::serves(const plan::Port& port, const testing::Data& data) {
  using Kind = testing::Data::Kind;
  const bool is_noise =
      data.kind == Kind::normal || data.kind == Kind::uniform || data.kind == Kind::randint;
  return is_noise && !port.is_output && data.order == testing::Data::Order::as_made &&
         data.sprinkles.empty() && data.set.empty();
}

std::shared_ptr<InputCache::Entry> InputCache::entry_for(const plan::Port& port,
                                                         const testing::Data& data) {
  const std::string recipe = recipe_of(port, data);
  const auto has_recipe = [&](const auto& entry) { return entry->recipe == recipe; };
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find_if(entries_, has_recipe);
  if (found != entries_.end() &&
      element_count((*found)->host.shape) >= element_count(port.type.shape)) {
    entries_.splice(entries_.begin(), entries_, found);
    return entries_.front();
  }
  lock.unlock();
  auto entry = std::make_shared<Entry>(Entry{recipe, testing::generate(port.type, data)});
  lock.lock();
  std::erase_if(entries_, has_recipe);
  entries_.push_front(entry);
  std::uint64_t total = 0;
  std::erase_if(entries_, [&](const auto& kept) {
    total += kept->host.bytes.size();
    return total > capacity_bytes_ && kept != entry;
  });
  return entry;
}

HostTensor InputCache::on_host(const plan::Port& port, const testing::Data& data) {
  const auto entry = entry_for(port, data);
  const auto first = entry->host.bytes.begin();
  const std::int64_t size =
      element_count(port.type.shape) * static_cast<std::int64_t>(size_of(port.type.dtype));
  return {port.type.dtype, port.type.shape, {first, first + size}};
}

Tensor InputCache::on_device(const plan::Port& port, const testing::Data& data) {
  const auto entry = entry_for(port, data);
  if (!entry->uploaded) {
    entry->uploaded = device_.upload(entry->host, plan::storage_of(port));
  }
  return api::view(entry->uploaded, 0, port.type.dtype, port.type.shape, plan::storage_of(port));
}

}  // namespace wgk::bench
