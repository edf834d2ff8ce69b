#pragma once

#include "wgk/types.hpp"

namespace wgk::testing {

/// Sorts each line of a non-empty tensor along `axis`. NaNs go to the end that their sign says.
void sort_lines(HostTensor& tensor, std::size_t axis, bool descending);

}  // namespace wgk::testing
