#pragma once

#include <string>

#include "jinja/expression.hpp"
#include "jinja/template.hpp"
#include "support.hpp"

namespace wgk::jinja {

using test::failure;
using test::Files;

/// Splices `text`, which is named "main".
inline Source splice(const std::string& text, const Files& files = {}) {
  return splice_includes({"main", text}, [&](std::string_view path, std::string_view) {
    const auto file = files.find(std::string(path));
    if (file == files.end()) {
      throw Error(ErrorCode::invalid_package, "no such file");
    }
    return SourceFile{file->first, file->second};
  });
}

inline std::string render(const std::string& text, const Files& files = {}) {
  return Template(splice(text, files)).render({});
}

inline Value evaluate(const std::string& source) { return Expression(source).evaluate({}); }

}  // namespace wgk::jinja
