#include "core/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <span>

namespace wgk {
namespace {

constexpr std::size_t longest_name = 80;
constexpr std::size_t most_listed = 32;

// Lower case without underscores, so that keep_dims and keepDims are both keepdims.
std::string folded(std::string_view name) {
  std::string result;
  for (const char c : name.substr(0, longest_name)) {
    if (c != '_') {
      result += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
  }
  return result;
}

// Insertions, deletions, replacements and swaps of neighbours each count one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

const std::string* nearest(std::string_view name, const std::vector<std::string>& known) {
  const std::string wanted = folded(name);
  const std::size_t allowed = (wanted.size() + 1) / 3;
  const std::string* best = nullptr;
  std::size_t best_distance = allowed + 2;
  for (const std::string& candidate : known) {
    const std::string other = folded(candidate);
    std::size_t distance = edit_distance(wanted, other);
    if (distance > allowed) {
      // An abbreviation, such as LayerNorm, ranks just behind every misspelling.
      distance = allowed + (wanted.size() >= 3 && other.starts_with(wanted) ? 1 : 2);
    }
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace

bool is_one_slip_from(std::string_view name, const std::vector<std::string>& known) {
  // Short names are all that near to each other.
  constexpr std::size_t shortest = 4;
  return name.size() >= shortest && std::ranges::any_of(known, [&](const std::string& other) {
           return edit_distance(folded(name), folded(other)) <= 1;
         });
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  const std::string* near = nearest(name, known);
  return near == nullptr ? "" : fmt::format("; did you mean {:?}?", *near);
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& known) {
  const std::string start = fmt::format("unknown {} {:?}", kind, name.substr(0, longest_name));
  if (const std::string near = suggestion(name, known); !near.empty()) {
    return start + near;
  }
  if (known.empty()) {
    return start + "; there are none";
  }
  const std::span listed(known.data(), std::min(known.size(), most_listed));
  return fmt::format("{}; expected one of: {}{}", start, fmt::join(listed, ", "),
                     listed.size() < known.size() ? ", ..." : "");
}

}  // namespace wgk
