#pragma once

#include <string>
#include <string_view>

#include "package/manifest.hpp"

namespace wgk::package {

/// The README.md of a packed package, in the form of a Hub card.
std::string write_card(const Manifest& manifest, std::string_view license);

}  // namespace wgk::package
