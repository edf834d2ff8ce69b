#pragma once

#include <string>
#include <string_view>

#include "wgk/hub.hpp"

namespace wgk::hub {

/// The cached folder of a repository, pulled if need be. Any other name is returned as it is.
std::string locate(std::string_view name, const Options& options);

}  // namespace wgk::hub
