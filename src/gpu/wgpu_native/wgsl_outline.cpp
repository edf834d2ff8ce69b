#include "gpu/wgpu_native/wgsl_outline.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/wgsl_tokens.hpp"

namespace wgk::gpu {

WgslOutline::WgslOutline(std::string_view name, std::string_view text) : name_(name), text_(text) {
  std::vector<std::size_t> open;
  WgslTokens reader(text);
  for (std::string_view token; !(token = reader.next()).empty(); tokens_.push_back(token)) {
    closers_.push_back(size());
    if (token == "(" || token == "[" || token == "{") {
      open.push_back(size());
    } else if ((token == ")" || token == "]" || token == "}") && !open.empty()) {
      closers_[open.back()] = size();
      open.pop_back();
    }
  }
  for (const std::size_t unclosed : open) {
    closers_[unclosed] = size();
  }
  find_declarations();
}

void WgslOutline::find_declarations() {
  for (std::size_t at = 0; at < size(); at = closer(at) + 1) {
    const std::string_view keyword = tokens_[at];
    if (keyword != "fn" && keyword != "var" && keyword != "const" && keyword != "override" &&
        keyword != "alias" && keyword != "struct") {
      continue;
    }
    if ((*this)[++at] == "<") {
      while (at < size() && tokens_[at++] != ">") {
      }
    }
    if (declarations_.size() == max_declarations) {
      refuse(ErrorCode::limit_exceeded, at,
             fmt::format("the module has over {} declarations", max_declarations));
    }
    declarations_.insert(
        {(*this)[at], {keyword, declarations_.size(), at, keyword == "alias" ? at + 2 : at}});
  }
  for (auto& [name, declaration] : declarations_) {
    // The count ends a cycle.
    for (std::size_t step = 0, next = 0;
         step < declarations_.size() && (next = resolved(declaration.target)) != declaration.target;
         ++step) {
      declaration.target = next;
    }
  }
}

std::string_view WgslOutline::text(std::size_t begin, std::size_t end) const {
  end = std::min(end, size());
  return begin < end ? std::string_view(tokens_[begin].begin(), tokens_[end - 1].end()) : "";
}

std::vector<std::size_t> WgslOutline::items(std::size_t open) const {
  std::vector<std::size_t> starts;
  for (std::size_t at = open + 1; at < closer(open); at = closer(at) + 1) {
    if (at == open + 1 || tokens_[at - 1] == ",") {
      starts.push_back(at);
    }
  }
  return starts;
}

const WgslOutline::Declaration* WgslOutline::find(std::string_view name) const {
  const auto found = declarations_.find(name);
  return found == declarations_.end() ? nullptr : &found->second;
}

std::size_t WgslOutline::resolved(std::size_t at) const {
  const Declaration* declared = find((*this)[at]);
  return declared != nullptr && declared->keyword == "alias" ? declared->target : at;
}

void WgslOutline::refuse(ErrorCode code, std::size_t at, std::string_view cause) const {
  const std::string_view before(text_.begin(), at < size() ? tokens_[at].begin() : text_.end());
  fail(code, "{}, line {}: {}", name_, 1 + std::ranges::count(before, '\n'), cause);
}

}  // namespace wgk::gpu
