#include "plan/workgroup_usage.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/wgsl_tokens.hpp"
#include "jinja/expression.hpp"
#include "plan/helpers.hpp"

namespace wgk::plan::test {
namespace {

using Words = std::span<const std::string_view>;

struct Extent {
  std::uint64_t size;
  std::uint64_t alignment;
};

std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

Words until(Words words, std::string_view end) {
  return {words.begin(), std::ranges::find(words, end)};
}

Words after(Words words, std::string_view start) {
  return words.subspan(until(words, start).size() + 1);
}

// The items of the comma-separated list that `words[0]` opens.
std::vector<Words> items_of(Words words) {
  std::vector<Words> items;
  std::size_t start = 1;
  int depth = 1;
  for (std::size_t i = 1; depth > 0 && i < words.size(); ++i) {
    depth += static_cast<int>(words[i] == "(" || words[i] == "<");
    depth -= static_cast<int>(words[i] == ")" || words[i] == ">" || words[i] == "}");
    if ((depth == 0 || (depth == 1 && words[i] == ",")) && i > start) {
      items.push_back(words.subspan(start, i - start));
      start = i + 1;
    }
  }
  return items;
}

// Adds the words of the function `name`, and of the functions that it calls.
void reach(std::string_view name, const std::map<std::string_view, Words>& functions,
           std::set<std::string_view>& reached) {
  const auto function = functions.find(name);
  if (!reached.insert(name).second || function == functions.end()) {
    return;
  }
  int depth = 0;
  for (const std::string_view word : function->second) {
    reach(word, functions, reached);
    depth += static_cast<int>(word == "{");
    if (word == "}" && --depth == 0) {
      return;
    }
  }
}

std::set<std::string_view> reached_from_main(Words words) {
  std::map<std::string_view, Words> functions;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] == "fn") {
      functions.emplace(words[i], words.subspan(i));
    }
  }
  std::set<std::string_view> reached;
  reach("main", functions, reached);
  return reached;
}

class Declarations {
 public:
  explicit Declarations(Words words) {
    for (std::size_t i = 0; i + 2 < words.size(); ++i) {
      if (words[i] == "const" || words[i] == "alias") {
        definitions_.emplace(words[i + 1], after(until(words.subspan(i), ";"), "="));
      } else if (words[i] == "struct") {
        definitions_.emplace(words[i + 1], words.subspan(i + 2));
      }
    }
  }

  // Constant WGSL arithmetic is the manifest's, but for suffixes and whole division.
  [[nodiscard]] std::uint64_t value_of(Words words) const {
    static const jinja::Scope helpers = device_scope(DeviceInfo::baseline());
    std::string text;
    for (const std::string_view word : words) {
      if (is_digit(word.front())) {
        text += std::to_string(std::stoull(std::string(word), nullptr, 0));
      } else if (const auto found = definitions_.find(word); found != definitions_.end()) {
        text += std::to_string(value_of(found->second));
      } else {
        text += word == "/" ? "//" : word;
      }
    }
    return static_cast<std::uint64_t>(jinja::Expression(text).evaluate(helpers).as_number());
  }

  [[nodiscard]] Extent extent_of(Words type) const {
    const std::string_view name = type.front();
    if (const auto found = definitions_.find(name); found != definitions_.end()) {
      return extent_of(found->second);
    }
    if (name == "{") {
      return extent_of_struct(type);
    }
    if (name == "array") {
      const auto parts = items_of(type.subspan(1));
      const Extent element = extent_of(parts.at(0));
      return {round_up(element.size, element.alignment) * value_of(parts.at(1)), element.alignment};
    }
    if (name.starts_with("vec")) {
      const std::uint64_t scalar = name.size() == 4 ? extent_of(type.subspan(2)).size : 4;
      const auto width = static_cast<std::uint64_t>(name.at(3) - '0');
      return {scalar * width, scalar * round_up(width, 2)};
    }
    if (name == "f16") {
      return {2, 2};
    }
    if (name == "u32" || name == "i32" || name == "f32" || name == "bool" || name == "atomic") {
      return {4, 4};
    }
    throw std::runtime_error("unknown WGSL type " + std::string(name));
  }

 private:
  [[nodiscard]] Extent extent_of_struct(Words body) const {
    Extent whole{0, 1};
    for (const Words member : items_of(body)) {
      const Extent part = extent_of(after(member, ":"));
      whole = {round_up(whole.size, part.alignment) + part.size,
               std::max(whole.alignment, part.alignment)};
    }
    return {round_up(whole.size, whole.alignment), whole.alignment};
  }

  std::map<std::string_view, Words> definitions_;
};

}  // namespace

WorkgroupUsage workgroup_usage(std::string_view wgsl) {
  std::vector<std::string_view> all;
  WgslTokens tokens(wgsl);
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    all.push_back(token);
  }
  const Words words = all;
  const Declarations declarations(words);
  const std::set<std::string_view> used = reached_from_main(words);
  WorkgroupUsage usage;
  for (std::size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "workgroup" && words[i - 2] == "var" && used.contains(words[i + 2])) {
      usage.memory_bytes += round_up(declarations.extent_of(after(words.subspan(i), ":")).size, 16);
    } else if (words[i] == "workgroup_size" && words[i - 1] == "@") {
      std::ranges::transform(items_of(words.subspan(i + 1)), usage.size.begin(),
                             [&](Words item) { return declarations.value_of(item); });
    }
  }
  return usage;
}

TEST_CASE("the reader of workgroup usage follows constants, aliases and structs") {
  const WorkgroupUsage usage = workgroup_usage(R"(
    const WIDE: u32 = 0x40u;
    const ROWS = max(WIDE / 24u, 1u);
    struct Pair { key: u32, value: vec3<f32>, }
    alias Tile = array<Pair, ROWS * (WIDE + 1u)>;
    var<workgroup> tile: Tile;  // 130 of 32 bytes
    var<workgroup> count: atomic<u32>;
    fn add() { if (true) { } atomicAdd(&count, 1u); }
    var<workgroup> unused: Tile;
    fn uncalled() { _ = unused; }
    @compute @workgroup_size(WIDE, ROWS) fn main() { _ = tile; add(); })");
  CHECK(usage.size == std::array<std::uint64_t, 3>{64, 2, 1});
  CHECK(usage.memory_bytes == 130 * 32 + 16);
}

}  // namespace wgk::plan::test
