#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace wgk::jinja {

struct SourceFile {
  /// Shown in messages, and compared to find cycles, so one file must have one name.
  std::string name;
  std::string text;
};

/// Resolves `{% include "path" %}` found in the file named `includer`, or throws a `wgk::Error`.
using Loader = std::function<SourceFile(std::string_view path, std::string_view includer)>;

/// A template's text with its includes spliced in.
struct Source {
  /// From `offset` in `text` up to the next span, the text is that of `file` from `line` on.
  struct Span {
    std::size_t offset = 0;
    std::string file;
    std::size_t line = 1;
  };

  std::string text;
  std::vector<Span> spans;

  /// "file:line" of a position in `text`.
  [[nodiscard]] std::string locate(std::size_t offset) const;
};

/// Also drops each file's byte order mark, turns its CRLF into LF and replaces bytes that are not
/// UTF-8. With no loader, an include is an error.
Source splice_includes(const SourceFile& root, const Loader& load = {});

}  // namespace wgk::jinja
