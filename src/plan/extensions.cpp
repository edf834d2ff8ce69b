#include "plan/extensions.hpp"

#include <algorithm>
#include <array>

namespace wgk::plan {
namespace {

using namespace std::string_view_literals;

constexpr std::array subgroup_functions{"quadBroadcast"sv,
                                        "quadSwapDiagonal"sv,
                                        "quadSwapX"sv,
                                        "quadSwapY"sv,
                                        "subgroupAdd"sv,
                                        "subgroupAll"sv,
                                        "subgroupAnd"sv,
                                        "subgroupAny"sv,
                                        "subgroupBallot"sv,
                                        "subgroupBroadcast"sv,
                                        "subgroupBroadcastFirst"sv,
                                        "subgroupElect"sv,
                                        "subgroupExclusiveAdd"sv,
                                        "subgroupExclusiveMul"sv,
                                        "subgroupInclusiveAdd"sv,
                                        "subgroupInclusiveMul"sv,
                                        "subgroupMax"sv,
                                        "subgroupMin"sv,
                                        "subgroupMul"sv,
                                        "subgroupOr"sv,
                                        "subgroupShuffle"sv,
                                        "subgroupShuffleDown"sv,
                                        "subgroupShuffleUp"sv,
                                        "subgroupShuffleXor"sv,
                                        "subgroupXor"sv};
constexpr std::array subgroup_builtins{"subgroup_size"sv, "subgroup_invocation_id"sv,
                                       "subgroup_id"sv, "num_subgroups"sv};

template <class Range>
bool contains(const Range& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Words, numbers and single marks, without white space or comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    skip_blanks();
    std::size_t length = rest_.empty() ? 0 : 1;
    if (length == 1 && is_word_part(rest_.front())) {
      const bool is_number = is_digit(rest_.front());
      while (length < rest_.size() &&
             (is_word_part(rest_[length]) || (is_number && rest_[length] == '.'))) {
        ++length;
      }
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return token;
  }

 private:
  void skip_blanks() {
    while (!rest_.empty()) {
      if (static_cast<unsigned char>(rest_.front()) <= ' ') {
        rest_.remove_prefix(1);
      } else if (rest_.starts_with("//")) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (rest_.starts_with("/*")) {
        skip_block_comment();
      } else {
        return;
      }
    }
  }

  // WGSL's block comments nest.
  void skip_block_comment() {
    int depth = 0;
    do {
      const int step =
          static_cast<int>(rest_.starts_with("/*")) - static_cast<int>(rest_.starts_with("*/"));
      depth += step;
      rest_.remove_prefix(step == 0 ? 1 : 2);
    } while (depth > 0 && !rest_.empty());
  }

  std::string_view rest_;
};

struct Extension {
  std::string_view name;
  std::string_view feature;
  bool used = false;
  bool enabled = false;
};

std::array<Extension, 3> scan(std::string_view wgsl) {
  std::array<Extension, 3> extensions{{{"f16", "shader-f16"},
                                       {"subgroups", "subgroups"},
                                       {"subgroup_size_control", "subgroup-size-control"}}};
  auto& [f16, subgroups, size_control] = extensions;
  Tokens tokens(wgsl);
  std::string_view previous;
  std::string_view before_previous;
  bool in_enable = false;
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    in_enable = token == "enable" || (in_enable && token != ";");
    if (in_enable) {
      for (Extension& extension : extensions) {
        extension.enabled |= token == extension.name;
      }
    }
    f16.used |= token == "f16" || (is_digit(token.front()) && token.back() == 'h');
    // A shader without subgroups may still call a variable of its own `subgroup_size`.
    subgroups.used |= (token == "(" && contains(subgroup_functions, previous)) ||
                      (before_previous == "builtin" && contains(subgroup_builtins, token));
    size_control.used |= previous == "@" && token == "subgroup_size";
    before_previous = previous;
    previous = token;
  }
  return extensions;
}

}  // namespace

std::vector<std::string_view> enable_extensions(std::string& wgsl) {
  std::vector<std::string_view> features;
  std::string lines;
  for (const Extension& extension : scan(wgsl)) {
    if (extension.used || extension.enabled) {
      features.push_back(extension.feature);
    }
    if (extension.used && !extension.enabled) {
      lines.append("enable ").append(extension.name).append(";\n");
    }
  }
  wgsl.insert(0, lines);
  return features;
}

}  // namespace wgk::plan
