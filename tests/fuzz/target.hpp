#pragma once

#include <string_view>

namespace wgk::fuzz {

/// Each fuzzer defines this. It may throw a `wgk::Error`; anything else is a finding.
void consume(std::string_view input);

}  // namespace wgk::fuzz
