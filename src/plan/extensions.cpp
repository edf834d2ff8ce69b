#include "plan/extensions.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/lru_cache.hpp"
#include "core/wgsl_tokens.hpp"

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

struct Extension {
  std::string_view name;
  std::string_view feature;
  bool used = false;
  bool enabled = false;
};

using Extensions = std::array<Extension, 4>;

Extensions scan(std::string_view wgsl) {
  Extensions extensions{
      {{"f16", "shader-f16"},
       {"subgroups", "subgroups"},
       {"subgroup_size_control", "subgroup-size-control"},
       {"chromium_experimental_subgroup_matrix", "chromium-experimental-subgroup-matrix"}}};
  auto& [f16, subgroups, size_control, matrices] = extensions;
  WgslTokens tokens(wgsl);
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
    matrices.used |= token == "<" && previous.starts_with("subgroup_matrix_");
    before_previous = previous;
    previous = token;
  }
  return extensions;
}

// Most shapes render a text that another has.
Extensions scan_once(const std::string& wgsl) {
  constexpr std::size_t kept_bytes = 1U << 20U;
  static std::mutex mutex;
  static auto* const scanned = new LruCache<Extensions>(kept_bytes);
  const std::scoped_lock lock(mutex);
  const Extensions* known = scanned->find(wgsl);
  return known != nullptr ? *known : scanned->insert(wgsl, scan(wgsl), wgsl.size());
}

}  // namespace

std::vector<std::string_view> enable_extensions(std::string& wgsl) {
  std::vector<std::string_view> features;
  std::string lines;
  for (const Extension& extension : scan_once(wgsl)) {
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
