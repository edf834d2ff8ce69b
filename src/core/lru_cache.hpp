#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace wgk {

/// Drops the least recently used entries once their weights pass the capacity.
template <class T>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}
  LruCache(const LruCache&) = delete;
  LruCache& operator=(const LruCache&) = delete;
  ~LruCache() = default;

  /// Null if absent.
  const T* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) {
      return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  /// `key` must be absent. The new entry stays, whatever it weighs.
  const T& insert(std::string key, T value, std::size_t weight = 1) {
    while (!entries_.empty() && weight_ + weight > capacity_) {
      weight_ -= entries_.back().weight;
      index_.erase(entries_.back().key);
      entries_.pop_back();
    }
    entries_.push_front({std::move(key), std::move(value), weight});
    index_.emplace(entries_.front().key, entries_.begin());
    weight_ += weight;
    return entries_.front().value;
  }

  template <class Condition>
  void erase_if(Condition condition) {
    entries_.remove_if([&](const Entry& entry) {
      if (!condition(entry.value)) {
        return false;
      }
      weight_ -= entry.weight;
      index_.erase(entry.key);
      return true;
    });
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : entries_) {
      visit(entry.value);
    }
  }

  [[nodiscard]] std::size_t weight() const { return weight_; }

  void clear() {
    index_.clear();
    entries_.clear();
    weight_ = 0;
  }

 private:
  struct Entry {
    std::string key;
    T value;
    std::size_t weight;
  };

  std::size_t capacity_;
  std::size_t weight_ = 0;
  std::list<Entry> entries_;  ///< The most recent first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
};

}  // namespace wgk
