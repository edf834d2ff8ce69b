#include "gpu/wgpu_native/workgroup_zeroing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "core/fail.hpp"
#include "core/wgsl_tokens.hpp"

// Nothing here checks the shader: what is malformed stays so, and the compiler reports it.
namespace wgk::gpu {
namespace {

using Tokens = std::span<const std::string_view>;

constexpr int max_type_depth = 32;
constexpr std::size_t max_zeroing_bytes = std::size_t{1} << 20;

bool starts_with(Tokens tokens, std::initializer_list<std::string_view> start) {
  return tokens.size() >= start.size() && std::ranges::equal(tokens.first(start.size()), start);
}

Tokens after(Tokens tokens, std::size_t count) {
  return tokens.subspan(std::min(count, tokens.size()));
}

// What precedes the first `mark` outside parentheses.
Tokens before(Tokens tokens, std::string_view mark) {
  std::size_t count = 0;
  for (int depth = 0; count < tokens.size() && (depth > 0 || tokens[count] != mark); ++count) {
    depth += static_cast<int>(tokens[count] == "(") - static_cast<int>(tokens[count] == ")");
  }
  return tokens.first(count);
}

// Where the last comma outside parentheses is, or else the end.
std::size_t last_comma(Tokens tokens) {
  std::size_t found = tokens.size();
  for (std::size_t at = 0; (at += before(after(tokens, at), ",").size()) < tokens.size(); ++at) {
    found = at;
  }
  return found;
}

Tokens without_final_comma(Tokens tokens) {
  return !tokens.empty() && tokens.back() == "," ? tokens.first(tokens.size() - 1) : tokens;
}

// As it is written, so that `<<` stays one operator.
std::string_view text_of(Tokens tokens) {
  return tokens.empty() ? std::string_view()
                        : std::string_view(tokens.front().begin(), tokens.back().end());
}

/// A struct's member, a parameter or a variable.
struct TypedName {
  std::string_view name;
  Tokens type;
  bool is_invocation_index = false;
};

// `@attribute name: type, ...`. Types hold commas too, so the colons tell the items apart.
std::vector<TypedName> declarations_in(Tokens list) {
  std::vector<TypedName> found;
  for (Tokens head; !(head = before(list, ":")).empty() && head.size() < list.size();) {
    list = after(list, head.size() + 1);
    const Tokens tail = before(list, ":");
    const Tokens type =
        tail.size() < list.size() ? tail.first(last_comma(tail)) : without_final_comma(tail);
    found.push_back(
        {head.back(), type, std::ranges::find(head, "local_invocation_index") < head.end() - 1});
    list = after(list, type.size());
  }
  return found;
}

class Module {
 public:
  explicit Module(Tokens tokens) {
    Tokens size;
    for (Tokens rest = tokens; !rest.empty();) {
      Tokens item = rest.first(1);
      if (starts_with(rest, {"var", "<", "workgroup"})) {
        item = before(rest, ";");
        std::ranges::copy(declarations_in(item), std::back_inserter(variables_));
      } else if (rest.front() == "alias" && rest.size() > 1) {
        item = before(rest, ";");
        aliases_[rest[1]] = after(item, 3);
      } else if (rest.front() == "struct" && rest.size() > 1) {
        item = before(rest, "}");
        structs_[rest[1]] = declarations_in(after(item, 3));
      } else if (starts_with(rest, {"@", "workgroup_size", "("})) {
        size = without_final_comma(before(after(rest, 3), ")"));
        item = rest.first(3 + size.size());
      } else if (starts_with(rest, {"fn", "main", "("})) {
        item = before(rest, "{");
        signature_ = rest.first(std::min(item.size() + 1, rest.size()));
        workgroup_size_ = size;
      }
      rest = after(rest, item.size());
    }
  }

  [[nodiscard]] std::string zeroed(std::string_view wgsl) const {
    std::string text(wgsl);
    if (variables_.empty() || workgroup_size_.empty() || signature_.back() != "{") {
      return text;
    }
    const auto insert_after = [&](std::string_view token, const std::string& addition) {
      text.insert(token.end() - wgsl.begin(), addition);
    };
    const std::string index = invocation_index();
    insert_after(signature_.back(), fmt::format(" wgk_zero({}); workgroupBarrier();",
                                                index.empty() ? "wgk_index" : index));
    if (index.empty()) {
      insert_after(signature_[2], "@builtin(local_invocation_index) wgk_index: u32, ");
    }
    std::string body;
    for (const TypedName& variable : variables_) {
      zero(body, std::string(variable.name), variable.type, 0, false);
    }
    return text + fmt::format("\nfn wgk_zero(wgk_index: u32) {{\nlet wgk_threads = {};\n{}}}\n",
                              thread_count(), body);
  }

 private:
  [[nodiscard]] Tokens resolved(Tokens type) const {
    for (int step = 0; step < max_type_depth && type.size() == 1 && aliases_.contains(type[0]);
         ++step) {
      type = aliases_.at(type[0]);
    }
    return type;
  }

  // Null unless the type is a struct.
  [[nodiscard]] const std::vector<TypedName>* members_of(Tokens type) const {
    const auto found = structs_.find(text_of(type));
    return found == structs_.end() ? nullptr : &found->second;
  }

  // Empty if `main` does not take it. A built-in may be asked for only once.
  [[nodiscard]] std::string invocation_index() const {
    for (const TypedName& parameter : declarations_in(before(after(signature_, 3), ")"))) {
      if (parameter.is_invocation_index) {
        return std::string(parameter.name);
      }
      if (const auto* members = members_of(resolved(parameter.type))) {
        const auto member = std::ranges::find_if(*members, &TypedName::is_invocation_index);
        if (member != members->end()) {
          return fmt::format("{}.{}", parameter.name, member->name);
        }
      }
    }
    return {};
  }

  [[nodiscard]] std::string thread_count() const {
    std::vector<std::string_view> sides;
    for (Tokens rest = workgroup_size_; !rest.empty();) {
      const Tokens side = before(rest, ",");
      sides.push_back(text_of(side));
      rest = after(rest, side.size() + 1);
    }
    return fmt::format("u32({})", fmt::join(sides, ") * u32("));
  }

  // The threads share out the outermost array on each path; the first takes what is in none.
  void zero(std::string& out, const std::string& place, Tokens written, int depth,
            bool is_shared_out) const {
    if (depth > max_type_depth || out.size() > max_zeroing_bytes) {
      fail(ErrorCode::limit_exceeded,
           "a workgroup variable's type is cyclic, nested over {} deep, or has too many members",
           max_type_depth);
    }
    const Tokens type = resolved(written);
    if (starts_with(type, {"array", "<"}) && type.size() > 2) {
      const Tokens arguments = without_final_comma(type.subspan(2, type.size() - 3));
      const std::size_t comma = last_comma(arguments);
      out += fmt::format("for (var wgk_{0} = {1}; wgk_{0} < u32({2}); wgk_{0} += {3}) {{\n", depth,
                         is_shared_out ? "0u" : "wgk_index", text_of(after(arguments, comma + 1)),
                         is_shared_out ? "1u" : "wgk_threads");
      zero(out, fmt::format("{}[wgk_{}]", place, depth), arguments.first(comma), depth + 1, true);
      out += "}\n";
    } else if (const auto* members = members_of(type)) {
      for (const TypedName& member : *members) {
        zero(out, fmt::format("{}.{}", place, member.name), member.type, depth + 1, is_shared_out);
      }
    } else {
      const std::string store = starts_with(type, {"atomic"})
                                    ? fmt::format("atomicStore(&{}, 0);", place)
                                    : fmt::format("{} = {}();", place, text_of(type));
      out += is_shared_out ? store + "\n" : fmt::format("if (wgk_index == 0u) {{ {} }}\n", store);
    }
  }

  std::vector<TypedName> variables_;
  std::map<std::string_view, Tokens> aliases_;
  std::map<std::string_view, std::vector<TypedName>> structs_;
  Tokens signature_;  ///< From `fn main` to its opening brace.
  Tokens workgroup_size_;
};

}  // namespace

std::string with_workgroup_zeroing(std::string_view wgsl) {
  std::vector<std::string_view> tokens;
  WgslTokens reader(wgsl);
  for (std::string_view token; !(token = reader.next()).empty();) {
    tokens.push_back(token);
  }
  return Module(tokens).zeroed(wgsl);
}

}  // namespace wgk::gpu
