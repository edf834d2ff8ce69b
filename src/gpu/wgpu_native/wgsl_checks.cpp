#include "gpu/wgpu_native/wgsl_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <map>
#include <set>
#include <utility>

namespace wgk::gpu {
namespace {

using Declaration = WgslOutline::Declaration;

// The compiler takes stack for each link of `a + b + …`, of `v.yx.yx…` or of `else if`.
constexpr std::size_t max_chain_links = 4096;

void check_chains(const WgslOutline& wgsl) {
  struct Chain {
    std::size_t links = 0;
    std::size_t operand_links = 0;
    std::size_t longest = 0;
  };
  std::vector<Chain> open(1);
  for (std::size_t at = 0; at < wgsl.size(); ++at) {
    const std::string_view token = wgsl[at];
    Chain& chain = open.back();
    if (token == ";" || token == "," || (at > 0 && wgsl[at - 1] == "}" && token != "else")) {
      chain.links = chain.operand_links = 0;
    } else if (token == "else" || is_any_of(token, "+-*/%&|^")) {
      ++chain.links;
      chain.operand_links = 0;
    } else if (is_any_of(token, ".[<>=")) {
      ++chain.operand_links;
    }
    chain.longest = std::max({chain.longest, chain.links, chain.operand_links});
    if (chain.longest > max_chain_links) {
      wgsl.refuse(ErrorCode::limit_exceeded, at,
                  fmt::format("over {} operators or else-branches are chained", max_chain_links));
    }
    if (is_any_of(token, "([{")) {
      open.emplace_back();
    } else if (is_any_of(token, ")]}") && open.size() > 1) {
      // A chain goes on from the one in its first operand.
      const std::size_t inner = token == "}" ? 0 : chain.longest;
      open.pop_back();
      open.back().links = std::max(open.back().links, inner);
    }
  }
}

/// What a call of a function does, with the calls that it makes.
struct Effects {
  std::size_t nesting = 0;
  std::bitset<WgslOutline::max_declarations> written;  ///< Variables of the module.
  bool writes_arguments = false;
};

/// A variable or a part of one, or a pointer to either.
struct Place {
  std::size_t variable = 0;  ///< Where it is declared; 0 for none.
  const Declaration* global = nullptr;
  bool is_argument = false;
  bool is_pointer = false;
  bool is_part = false;
};

// The driver puts each `else if` and `case` inside the one before, and all that follows a possible
// `return` or `continue` inside a branch.
struct Block {
  std::string_view keyword;
  std::size_t outer_locals = 0;
  std::size_t nesting = 0;
  std::size_t branches = 0;    ///< So far, of the `if` or `switch` that is being read.
  bool may_have_left = false;  ///< In one of those branches.
  bool returns = false;
  bool continues = false;
  bool has_ended = false;  ///< What follows is never reached.
  bool has_dead_let = false;
};

/// What the checks of a module's functions share.
struct ModuleCheck {
  const WgslOutline& wgsl;
  std::size_t max_nesting;
  bool runs = true;  ///< Whether `main` reaches the functions that are being read.
  std::map<std::size_t, Effects> known;
};

/// Reads a function, and once each of those that it calls.
class FunctionCheck {
 public:
  static const Effects& run(ModuleCheck& module, const Declaration& function) {
    const auto [entry, is_new] = module.known.try_emplace(function.number);
    if (is_new) {
      FunctionCheck(module, entry->second).read_function(function.name + 1);
    }
    return entry->second;
  }

 private:
  FunctionCheck(ModuleCheck& module, Effects& effects)
      : module_(module), wgsl_(module.wgsl), effects_(effects) {}

  void read_function(std::size_t at) {
    for (; at < wgsl_.size() && wgsl_[at] != "{"; ++at) {
      if (wgsl_[at] == ":") {
        declare(at - 1, {.variable = at - 1,
                         .is_argument = true,
                         .is_pointer = wgsl_[wgsl_.resolved(at + 1)] == "ptr"});
      }
    }
    statement_ = at + 1;
    for (const std::size_t end = wgsl_.closer(at); ++at < end;) {
      read_control_flow(at);
      read_effects(at);
    }
  }

  void read_control_flow(std::size_t at) {
    const std::string_view token = wgsl_[at];
    Block& block = blocks_.back();
    block.has_ended |= token == "return" || token == "break";
    block.has_dead_let |= token == "let" && block.has_ended;
    if (token == "continuing" && block.has_dead_let) {
      wgsl_.refuse(ErrorCode::unsupported, at,
                   "`continuing` follows an unreachable `let`, which wgpu-native cannot compile");
    } else if (token == "if" && wgsl_[at - 1] != "break") {
      ++block.branches;
    } else if (token == "for" || token == "while" || token == "loop" || token == "switch") {
      next_ = {.keyword = token, .outer_locals = locals_.size()};
    } else if (token == "return" || token == "continue") {
      (token == "return" ? block.returns : block.continues) = true;
    } else if (token == "{") {
      block.branches += block.keyword == "switch" ? 1 : 0;
      Block inner = std::exchange(next_, {});
      inner.outer_locals = inner.keyword.empty() ? locals_.size() : inner.outer_locals;
      inner.nesting = reach(at, inner.keyword.empty() ? 0 : 1);
      blocks_.push_back(inner);
    } else if (token == "}" && blocks_.size() > 1) {
      close_block(wgsl_[at + 1] == "else");
    }
  }

  void close_block(bool has_else) {
    const Block inner = blocks_.back();
    blocks_.pop_back();
    for (; locals_.size() > inner.outer_locals; locals_.pop_back()) {
      places_[locals_.back()].pop_back();
    }
    Block& block = blocks_.back();
    const bool continues = inner.continues && (inner.keyword.empty() || inner.keyword == "switch");
    block.has_ended |= inner.has_ended && inner.keyword.empty() && block.branches == 0;
    block.returns |= inner.returns;
    block.continues |= continues;
    block.may_have_left |= inner.returns || continues;
    if (!has_else && block.keyword != "switch") {
      block.nesting += std::exchange(block.may_have_left, false) ? 1 : 0;
      block.branches = 0;
    }
  }

  // The nesting of code that lies `deeper` than the token at `at`.
  std::size_t reach(std::size_t at, std::size_t deeper) {
    const std::size_t nesting = blocks_.back().nesting + blocks_.back().branches + deeper;
    if (module_.runs && nesting > module_.max_nesting) {
      wgsl_.refuse(ErrorCode::limit_exceeded, at,
                   fmt::format("branches nest over {} deep, which lavapipe runs wrongly. Each "
                               "`else if`, `case`, and early `return` or `continue` is a level",
                               module_.max_nesting));
    }
    effects_.nesting = std::max(effects_.nesting, nesting);
    return nesting;
  }

  void read_effects(std::size_t at) {
    const std::string_view token = wgsl_[at];
    const bool is_doubled = token == wgsl_[at + 1];
    if (is_any_of(token, ";{}") || wgsl_[at - 1] == "for") {
      statement_ = at + 1;
      optional_until_ = 0;
      updated_ = {};
      parentheses_.clear();
    } else if (is_any_of(token, "([")) {
      parentheses_.push_back(wgsl_.closer(at));
    } else if (!parentheses_.empty() && at == parentheses_.back()) {
      parentheses_.pop_back();
    } else if (is_doubled && is_any_of(token, "&|")) {
      optional_until_ =
          std::max(optional_until_, parentheses_.empty() ? wgsl_.size() : parentheses_.back());
    } else if (token == "var") {
      declare(at + 1, {.variable = at + 1});
    } else if (token == "="
                   ? !is_doubled && !ends_comparison(at)
                   : is_doubled && is_any_of(token, "+-") && is_any_of(wgsl_[at + 2], ";)")) {
      read_assignment(at);
    } else if (wgsl_[at + 1] == "(") {
      read_call(at);
    }
  }

  [[nodiscard]] bool ends_comparison(std::size_t at) const {
    const std::string_view mark = wgsl_[at - 1];
    return is_any_of(mark, "=!") ||
           (is_any_of(mark, "<>") && mark != wgsl_[at - 2] && wgsl_[statement_] != "let");
  }

  void read_assignment(std::size_t at) {
    const std::size_t first = std::exchange(statement_, at);
    if (wgsl_[first] == "let") {
      const Place value = place_at(at + 1);
      declare(first + 1, value.is_pointer ? value : Place{});
      return;
    }
    const Place target = place_at(first);
    note_write(target);
    updated_ = is_any_of(wgsl_[at - 1], "+-*/%&|^<>") ? target : Place{};
  }

  void read_call(std::size_t at) {
    const std::string_view name = wgsl_[at];
    const Declaration* function = wgsl_.find(name);
    if (function == nullptr ? !name.starts_with("atomic") || name == "atomicLoad"
                            : function->keyword != "fn") {
      return;
    }
    static const Effects atomic{.writes_arguments = true};
    const Effects& callee = function == nullptr ? atomic : run(module_, *function);
    reach(at, callee.nesting);
    effects_.written |= callee.written;
    if (module_.runs && at < optional_until_ && (callee.writes_arguments || callee.written.any())) {
      refuse(at, "has side effects after && or ||, where wgpu-native always calls it. Use an `if`");
    }
    bool writes_updated = updated_.global != nullptr && callee.written[updated_.global->number];
    for (const std::size_t start : wgsl_.items(at + 1)) {
      const Place argument = place_at(start);
      if (argument.is_pointer && argument.is_part && function != nullptr) {
        refuse(at,
               "is given a pointer to part of a variable, which wgpu-native cannot compile. Pass "
               "the whole variable, or a copy of the part");
      }
      if (argument.is_pointer && callee.writes_arguments) {
        note_write(argument);
        writes_updated |= updated_.variable != 0 && argument.variable == updated_.variable;
      }
    }
    if (module_.runs && writes_updated) {
      refuse(at,
             "writes the variable of its compound assignment, which wgpu-native reads too late. "
             "Write `a = a + f()` for `a += f()`");
    }
  }

  [[noreturn]] void refuse(std::size_t call, std::string_view cause) const {
    wgsl_.refuse(ErrorCode::unsupported, call, fmt::format("{}() {}", wgsl_[call], cause));
  }

  void note_write(const Place& place) {
    effects_.writes_arguments |= place.is_argument;
    if (place.global != nullptr) {
      effects_.written.set(place.global->number);
    }
  }

  void declare(std::size_t name, const Place& place) {
    locals_.push_back(wgsl_[name]);
    places_[wgsl_[name]].push_back(place);
  }

  // What the expression that begins at `at` refers or points to.
  Place place_at(std::size_t at) {
    std::string_view outermost;
    std::size_t parentheses = 0;
    for (; is_any_of(wgsl_[at], "(*&"); ++at) {
      parentheses += wgsl_[at] == "(" ? 1 : 0;
      outermost = outermost.empty() && wgsl_[at] != "(" ? wgsl_[at] : outermost;
    }
    Place place;
    if (const auto local = places_.find(wgsl_[at]);
        local != places_.end() && !local->second.empty()) {
      place = local->second.back();
    } else if (const Declaration* global = wgsl_.find(wgsl_[at]); global != nullptr) {
      place = {.variable = global->name, .global = global};
    }
    for (++at; parentheses > 0 && wgsl_[at] == ")"; ++at) {
      --parentheses;
    }
    const bool is_accessed = is_any_of(wgsl_[at], ".[");
    place.is_part |= is_accessed;
    place.is_pointer = outermost == "&" || (outermost.empty() && place.is_pointer && !is_accessed);
    return place;
  }

  ModuleCheck& module_;
  const WgslOutline& wgsl_;
  Effects& effects_;

  std::vector<Block> blocks_{1};
  Block next_;
  std::vector<std::string_view> locals_;
  /// For each name, its declarations that are in scope, the innermost last.
  std::unordered_map<std::string_view, std::vector<Place>> places_;

  std::size_t statement_ = 0;
  std::vector<std::size_t> parentheses_;  ///< Where those that are open close.
  std::size_t optional_until_ = 0;        ///< The end of what && or || may skip.
  Place updated_;                         ///< By this statement's compound assignment.
};

}  // namespace

void check_workgroup_bools(const WgslOutline& wgsl) {
  for (std::size_t start = 0; start < wgsl.size(); ++start) {
    if (wgsl[start] != "workgroup" || wgsl[start - 2] != "var") {
      continue;
    }
    // Where each declaration that its type leads to begins, and whether that is inside an array.
    std::vector<std::pair<std::size_t, bool>> open{{start, false}};
    std::set seen(open.begin(), open.end());
    while (!open.empty()) {
      const auto [first, is_element] = open.back();
      open.pop_back();
      bool in_array = is_element;
      for (std::size_t at = first; at < wgsl.size() && !is_any_of(wgsl[at], ";}"); ++at) {
        in_array = wgsl[at] == "array" || (wgsl[at] == ":" ? is_element : in_array);
        if (wgsl[at] == "bool" && in_array) {
          wgsl.refuse(ErrorCode::unsupported, start,
                      "NVIDIA's driver gets an array of bool in workgroup memory wrong. Use u32");
        }
        const Declaration* type = wgsl.find(wgsl[at]);
        if (type != nullptr && (type->keyword == "struct" || type->keyword == "alias") &&
            seen.emplace(type->name + 1, in_array).second) {
          open.emplace_back(type->name + 1, in_array);
        }
      }
    }
  }
}

void check_wgsl(const WgslOutline& wgsl, std::size_t max_nesting) {
  check_chains(wgsl);
  ModuleCheck module{wgsl, max_nesting};
  if (const Declaration* main = wgsl.find("main")) {
    FunctionCheck::run(module, *main);
  }
  // The others compute nothing, but the compiler can still abort on them.
  module.runs = false;
  for (const auto& [name, declaration] : wgsl.declarations()) {
    if (declaration.keyword == "fn") {
      FunctionCheck::run(module, declaration);
    }
  }
}

}  // namespace wgk::gpu
