#pragma once

#include <string>
#include <vector>

#include "package/package.hpp"

namespace wgk::package {

/// A message for each name that a template reads and nothing defines, which would render as
/// nothing: `a.wgsl.jinja:3: nothing defines "widht"; did you mean "width"?`
///
/// A family's templates, packed or not, hold branches and macros for other operators. In those,
/// only a name that looks misspelt counts.
std::vector<std::string> undefined_names(const Package& package);

}  // namespace wgk::package
