#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace wgk::testing {

/// A counter-based generator, so that any thread can compute any draw. It is SplitMix64, whose
/// results, unlike those of <random>'s distributions, are the same in every standard library.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : origin_(mix(seed + increment)) {}

  [[nodiscard]] std::uint64_t bits(std::uint64_t index) const {
    return mix(origin_ + (index * increment));
  }
  /// In [0, 1).
  [[nodiscard]] double fraction(std::uint64_t index) const {
    return static_cast<double>(static_cast<std::int64_t>(bits(index) >> 11U)) * 0x1p-53;
  }

 private:
  static constexpr std::uint64_t increment = 0x9E3779B97F4A7C15U;

  static std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30U)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27U)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31U);
  }

  std::uint64_t origin_;
};

/// Draws from a stream in turn.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : stream_(seed) {}

  std::uint64_t bits() { return stream_.bits(drawn_++); }
  std::size_t index(std::size_t count) { return bits() % count; }
  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(index(static_cast<std::size_t>(high - low + 1)));
  }
  bool one_in(std::size_t count) { return index(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[index(choices.size())];
  }
  /// From 1 to `most`, as often short as long, and often at the edge of a tile.
  std::int64_t length(std::int64_t most) {
    const auto top =
        static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(most))) - 1;
    const std::int64_t power = std::int64_t{1} << (one_in(3) ? top : between(0, top));
    const std::int64_t any = between(power, 2 * power);
    return std::clamp<std::int64_t>(
        pick<std::int64_t>({power - 1, power, power + 1, any, any / 4 * 4, any / 8 * 8}), 1, most);
  }

 private:
  RandomStream stream_;
  std::uint64_t drawn_ = 0;
};

}  // namespace wgk::testing
