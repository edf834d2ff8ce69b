#include "jinja/source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "jinja/budget.hpp"
#include "jinja/text.hpp"

namespace wgk::jinja {
namespace {

std::size_t count_lines(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

// A shader compiler takes UTF-8 on trust, so a comment in Latin-1 could swallow the next line.
// Stray bytes become U+FFFD, as in a browser.
std::string as_utf8(std::string_view bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string clean(std::string_view text) {
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
      text.starts_with(byte_order_mark)) {
    text.remove_prefix(byte_order_mark.size());
  }
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = text.find("\r\n"); at != text.npos; at = text.find("\r\n")) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  return result += text;
}

struct Include {
  std::string_view path;
  /// Where the tag is, and what it replaces.
  std::size_t tag;
  std::size_t start;
  std::size_t end;
};

/// Reads the tag that opens at `tag`, if it is an include.
std::optional<Include> read_include(std::string_view text, std::size_t tag) {
  std::size_t at = tag + 2;
  const auto accept = [&](std::string_view word) {
    const bool found = text.substr(at).starts_with(word);
    at += found ? word.size() : 0;
    return found;
  };
  const bool strips_before = accept("-");
  at = skip_while(text, at, is_space);
  if (!accept("include")) {
    return std::nullopt;
  }
  at = skip_while(text, at, is_space);
  const std::size_t quote = accept("\"") || accept("'") ? text.find(text[at - 1], at) : text.npos;
  if (quote == text.npos) {
    return std::nullopt;
  }
  const std::string_view path = text.substr(at, quote - at);
  at = skip_while(text, quote + 1, is_space);
  const bool strips_after = accept("-");
  if (!accept("%}")) {
    return std::nullopt;
  }

  const std::size_t line_start = trailing_run(text.substr(0, tag), is_blank);
  const std::size_t line_end = skip_while(text, at, is_blank);
  const bool alone = (line_start == 0 || text[line_start - 1] == '\n') &&
                     (line_end == text.size() || text[line_end] == '\n');
  Include include{path, tag, alone ? line_start : tag,
                  alone ? std::min(line_end + 1, text.size()) : at};
  include.start = strips_before ? trailing_run(text.substr(0, tag), is_space) : include.start;
  include.end = strips_after ? skip_while(text, at, is_space) : include.end;
  return include;
}

std::optional<Include> find_include(std::string_view text, std::size_t from) {
  for (std::size_t tag = text.find("{%", from); tag != text.npos; tag = text.find("{%", tag + 2)) {
    if (auto include = read_include(text, tag)) {
      return include;
    }
  }
  return std::nullopt;
}

class Splicer {
 public:
  explicit Splicer(const Loader& load) : load_(load) {}

  Source splice(const SourceFile& root) && {
    at(root.name, 1, [&] { admit(root); });
    add(root);
    return std::move(source_);
  }

 private:
  static void at(std::string_view file, std::size_t line, const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      fail(error.code(), "{}:{}: {}", file, line, error.what());
    }
  }

  void admit(const SourceFile& file) {
    if (std::ranges::find(open_files_, file.name) != open_files_.end()) {
      refuse("the includes form a cycle: {} -> {}", fmt::join(open_files_, " -> "), file.name);
    }
    if (file.text.find('\0') != std::string::npos) {
      refuse("{} holds zero bytes; if it is UTF-16, save it as UTF-8", file.name);
    }
    bytes_ += file.text.size();
    check_limit(bytes_, limits::source_bytes, "bytes of source");
  }

  SourceFile load(std::string_view path) {
    check_limit(++includes_, limits::include_count, "includes");
    check_limit(open_files_.size(), limits::include_depth, "nested includes");
    if (!load_) {
      refuse("cannot include {:?} here", path);
    }
    SourceFile file = load_(path, open_files_.back());
    admit(file);
    return file;
  }

  void add(const SourceFile& file) {
    open_files_.push_back(file.name);
    const std::string cleaned = clean(as_utf8(file.text));
    const std::string_view text = cleaned;
    std::size_t done = 0;
    std::size_t line = 1;
    while (const std::optional<Include> include = find_include(text, done)) {
      copy(text.substr(done, std::max(include->start, done) - done), line);
      SourceFile included;
      at(file.name, line + count_lines(text.substr(done, include->tag - done)),
         [&] { included = load(include->path); });
      add(included);
      line += count_lines(text.substr(done, include->end - done));
      done = include->end;
    }
    copy(text.substr(done), line);
    open_files_.pop_back();
  }

  void copy(std::string_view text, std::size_t line) {
    if (!text.empty() || source_.spans.empty()) {
      source_.spans.push_back({source_.text.size(), open_files_.back(), line});
      source_.text += text;
    }
  }

  const Loader& load_;
  Source source_;
  std::vector<std::string> open_files_;
  std::size_t includes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::string Source::locate(std::size_t offset) const {
  const auto after = std::ranges::upper_bound(spans, offset, {}, &Span::offset);
  const Span span = after == spans.begin() ? Span{.file = "template"} : *std::prev(after);
  const std::string_view before = std::string_view(text).substr(span.offset, offset - span.offset);
  return fmt::format("{}:{}", span.file, span.line + count_lines(before));
}

Source splice_includes(const SourceFile& root, const Loader& load) {
  return Splicer(load).splice(root);
}

}  // namespace wgk::jinja
