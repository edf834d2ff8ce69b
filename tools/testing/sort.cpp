#include "testing/sort.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/elements.hpp"
#include "testing/layout.hpp"
#include "testing/parallel.hpp"

namespace wgk::testing {
namespace {

template <class Bits>
void radix_sort(std::vector<Bits>& keys, std::vector<Bits>& spare) {
  spare.resize(keys.size());
  for (std::size_t shift = 0; shift < 8 * sizeof(Bits); shift += 8) {
    const auto digit = [shift](Bits key) { return static_cast<std::uint8_t>(key >> shift); };
    std::array<std::size_t, 256> next{};
    for (const Bits key : keys) {
      ++next[digit(key)];
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (const Bits key : keys) {
      spare[next[digit(key)]++] = key;
    }
    keys.swap(spare);
  }
}

template <class Bits>
void sort_as(HostTensor& tensor, const Lines& lines, bool descending) {
  constexpr std::size_t shortest_for_radix = 64;
  const bool is_signed =
      visit_dtype(tensor.dtype, []<class T>(T) { return !std::is_unsigned_v<T>; });
  const auto sign = static_cast<Bits>(is_signed ? Bits{1} << ((8 * sizeof(Bits)) - 1) : 0);
  // A negative float grows as its magnitude shrinks. Flipping twice gives the element back.
  const auto magnitude = static_cast<Bits>(is_float(tensor.dtype) ? sign - 1 : 0);
  const auto flip = [&](Bits bits) -> Bits { return (bits & sign) != 0 ? bits ^ magnitude : bits; };
  const auto direction = static_cast<Bits>(descending ? ~sign : sign);
  // Neighbouring strided lines share cache lines, so they go to one thread.
  const std::size_t step =
      std::max(ceil_div(task_elements, lines.length), std::min<std::size_t>(lines.inner, 16));
  parallel_ranges(lines.count(), step, [&](std::size_t begin, std::size_t end) {
    std::vector<Bits> keys(lines.length);
    std::vector<Bits> spare;
    for (std::size_t line = begin; line < end; ++line) {
      Bits* const start = &elements<Bits>(tensor)[lines.at(line, 0)];
      for (std::size_t i = 0; i < keys.size(); ++i) {
        keys[i] = flip(start[i * lines.inner]) ^ direction;
      }
      if (keys.size() < shortest_for_radix) {
        std::sort(keys.begin(), keys.end());
      } else {
        radix_sort(keys, spare);
      }
      for (std::size_t i = 0; i < keys.size(); ++i) {
        start[i * lines.inner] = flip(keys[i] ^ direction);
      }
    }
  });
}

}  // namespace

void sort_lines(HostTensor& tensor, std::size_t axis, bool descending) {
  const Lines lines(tensor.shape, axis);
  switch (size_of(tensor.dtype)) {
    case 1:
      return sort_as<std::uint8_t>(tensor, lines, descending);
    case 2:
      return sort_as<std::uint16_t>(tensor, lines, descending);
    case 4:
      return sort_as<std::uint32_t>(tensor, lines, descending);
    default:
      return sort_as<std::uint64_t>(tensor, lines, descending);
  }
}

}  // namespace wgk::testing
