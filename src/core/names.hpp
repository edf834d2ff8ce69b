#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wgk {

/// `; did you mean "axis"?`, or nothing when no known name is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

/// Whether one slip of the fingers would turn a known name into this one.
bool is_one_slip_from(std::string_view name, const std::vector<std::string>& known);

/// `unknown attribute "axsi"; did you mean "axis"?`, or the known names when none is near.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& known);

}  // namespace wgk
