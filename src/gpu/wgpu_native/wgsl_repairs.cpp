#include "gpu/wgpu_native/wgsl_repairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace wgk::gpu {
namespace {

constexpr std::string_view bitcast_prefix = "wgk_bitcast_";

// Mesa 22 folds the upper half of a constant wrongly.
constexpr std::string_view to_two_halves =
    "fn wgk_bitcast_2f16(bits: u32) -> vec2<f16> { return vec2<f16>(vec2("
    "unpack2x16float(bits).x, unpack2x16float(bits >> 16u).x)); }\n";
constexpr std::string_view to_four_halves =
    "fn wgk_bitcast_4f16(bits: vec2<u32>) -> vec4<f16> { return vec4("
    "wgk_bitcast_2f16(bits.x), wgk_bitcast_2f16(bits.y)); }\n";
constexpr std::string_view subgroup_elect =
    "fn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }\n";

/// A vector type, or with a size of 1 any other type.
struct Type {
  int size = 1;
  std::string_view element;  ///< Empty if it is left to be inferred.
};

class Repairs {
 public:
  explicit Repairs(const WgslOutline& wgsl) : wgsl_(wgsl) {
    for (std::size_t at = 0; at < wgsl.size(); ++at) {
      const std::string_view token = wgsl[at];
      has_f16_ |= token == "f16";
      zero_loop_variables(at);
      if (token == "enable" || token == "requires") {
        at = drop_refused_names(at);
      } else if (token == "bitcast" && has_f16_) {
        repair_bitcast(at);
      } else if (token == "(" && wgsl[at + 1] == ")") {
        spell_out_zero_vector(at);
      } else if (token == "sign" && wgsl[at + 1] == "(" && wgsl.find(token) == nullptr) {
        repair_sign(at);
      } else if (token == "subgroupElect" && wgsl.find(token) == nullptr) {
        functions_.emplace(subgroup_elect);
      }
    }
  }

  [[nodiscard]] std::string text() const {
    std::string out;
    auto copied = wgsl_.text().begin();
    for (const auto& [at, replacement] : replaced_) {
      if (at < wgsl_.size()) {
        out.append(copied, wgsl_[at].begin()).append(replacement);
        copied = wgsl_[at].end();
      }
    }
    out.append(copied, wgsl_.text().end());
    for (const std::string& function : functions_) {
      out.append("\n").append(function);
    }
    return out;
  }

 private:
  void erase(std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) {
      replaced_[at] = "";
    }
  }

  // wgpu-native refuses two names in a directive though it has what they name. Gives the end.
  std::size_t drop_refused_names(std::size_t keyword) {
    bool any_kept = false;
    std::size_t at = keyword + 1;
    for (; at < wgsl_.size() && wgsl_[at] != ";"; ++at) {
      has_f16_ |= wgsl_[at] == "f16";
      if (wgsl_[at] == "subgroups" || wgsl_[at] == "subgroup_id") {
        erase(at, at + (wgsl_[at + 1] == "," ? 2 : 1));
      } else {
        any_kept |= wgsl_[at] != ",";
      }
    }
    if (!any_kept && at > keyword + 1) {
      erase(keyword, at + 1);
    }
    return at;
  }

  // In a loop, `var a: T;` would keep its value from the turn before.
  void zero_loop_variables(std::size_t at) {
    const std::string_view token = wgsl_[at];
    if (token == "for" || token == "while" || token == "loop") {
      is_loop_header_ = true;
    } else if (token == "{" && is_loop_header_) {
      is_loop_header_ = false;
      loop_end_ = std::max(loop_end_, wgsl_.closer(at));
    } else if (token == ":" && at < loop_end_ && wgsl_[at - 2] == "var") {
      bare_type_ = at + 1;
    } else if (is_any_of(token, "=;{")) {
      if (token == ";" && bare_type_ != 0) {
        replaced_[at] = fmt::format(" = {}();", wgsl_.text(bare_type_, at));
      }
      bare_type_ = 0;
    }
  }

  [[nodiscard]] Type type_at(std::size_t at) const {
    at = wgsl_.resolved(at);
    const std::string_view name = wgsl_[at];
    if (!name.starts_with("vec") || !is_any_of(name.substr(3, 1), "234") ||
        wgsl_.find(name) != nullptr) {
      return {1, name};
    }
    static const std::map<std::string_view, std::string_view> suffixes{
        {"f", "f32"}, {"h", "f16"}, {"i", "i32"}, {"u", "u32"}};
    if (const auto suffix = suffixes.find(name.substr(4)); suffix != suffixes.end()) {
      return {name[3] - '0', suffix->second};
    }
    return {name.size() == 4 ? name[3] - '0' : 1,
            wgsl_[at + 1] == "<" ? wgsl_[wgsl_.resolved(at + 2)] : ""};
  }

  // The compiler would count `vec3f()` as one component of `vec4(vec3f(), 1)`.
  void spell_out_zero_vector(std::size_t open) {
    const Type type = type_at(open - (wgsl_[open - 1] == ">" ? 4 : 1));
    if (type.size > 1) {
      replaced_[open] = type.element == "bool" ? "(false" : "(0";
    }
  }

  // The compiler gives a bitcast the size and width of its source. So halves are unpacked, and a
  // bitcast that could be from halves goes through a function, which refuses the wrong type.
  void repair_bitcast(std::size_t at) {
    const std::size_t end = at + (wgsl_[at + 3] == "<" ? 6 : 3);
    const std::size_t open = end + (wgsl_[end] == "," ? 2 : 1);
    const auto [size, element] = type_at(at + 2);
    const bool to_halves = element == "f16";
    if (wgsl_[open] != "(" || (to_halves ? size % 2 != 0 : size > 2)) {
      return;
    }
    const std::string function = fmt::format("{}{}{}", bitcast_prefix, size, element);
    replaced_[at] = function + "(bitcast";
    replaced_[wgsl_.closer(open)] = "))";
    if (to_halves) {
      erase(at + 2, end);
      replaced_[at + 2] = size == 2 ? "u32" : "vec2<u32>";
      functions_.insert({std::string(to_two_halves), std::string(to_four_halves)});
    } else {
      functions_.insert(
          fmt::format("fn {0}(value: {1}) -> {1} {{ return value; }}\n", function,
                      size == 1 ? std::string(element) : fmt::format("vec2<{}>", element)));
    }
  }

  // The compiler folds the sign of a constant 0.0 to 1. What it can fold has no side effects, so it
  // may be repeated.
  void repair_sign(std::size_t at) {
    const std::size_t close = wgsl_.closer(at + 1);
    for (std::size_t inner = at + 2; inner < close; ++inner) {
      const std::string_view token = wgsl_[inner];
      const auto* declared = wgsl_.find(token);
      if (token == "sign" || token == "bitcast" || token.starts_with("atomic") ||
          (declared != nullptr && (declared->keyword == "fn" || declared->keyword == "var"))) {
        return;
      }
    }
    const std::string_view value = wgsl_.text(at + 2, close - (wgsl_[close - 1] == "," ? 1 : 0));
    replaced_[at] = "select(sign";
    replaced_[close] = fmt::format("), {0}, abs({0}) == ({0}) - ({0}))", value);
  }

  const WgslOutline& wgsl_;
  std::map<std::size_t, std::string> replaced_;  ///< By token.
  std::set<std::string> functions_;              ///< To append.
  bool has_f16_ = false;
  bool is_loop_header_ = false;
  std::size_t loop_end_ = 0;
  std::size_t bare_type_ = 0;  ///< Where the type is, of a variable with no initialiser so far.
};

}  // namespace

std::string repair_wgsl(const WgslOutline& wgsl) { return Repairs(wgsl).text(); }

std::string assert_thread_limit(const WgslOutline& wgsl, std::size_t most) {
  std::string assertions;
  for (std::size_t at = 0; at < wgsl.size(); at = wgsl.closer(at) + 1) {
    if (wgsl[at] == "override") {
      return {};  // An assertion cannot read one.
    }
    if (wgsl[at] == "@" && wgsl[at + 1] == "workgroup_size") {
      assertions += "\nconst_assert 1u";
      std::vector<std::size_t> sides = wgsl.items(at + 2);
      sides.push_back(wgsl.closer(at + 2));
      for (std::size_t side = 1; side < sides.size(); ++side) {
        assertions += fmt::format(" * u32({})", wgsl.text(sides[side - 1], sides[side]));
      }
      assertions += fmt::format(" <= {}; // maxComputeInvocationsPerWorkgroup\n", most);
    }
  }
  return assertions;
}

std::string with_bitcast_advice(std::string_view message) {
  const auto holds = [&](std::string_view part) { return message.find(part) != message.npos; };
  if (holds(bitcast_prefix) && (holds("Unable to cast") || holds("Argument 0 value"))) {
    return fmt::format(
        "wgpu-native cannot bitcast from a vector of f16. Use pack2x16float(vec2<f32>(v)).\n{}",
        message);
  }
  return std::string(message);
}

}  // namespace wgk::gpu
