#pragma once

#include <cstdint>

#include "testing/cases.hpp"

// Random requests for the operators that have a reference, whose ports and weak spots are known.
namespace wgk::testing {

/// A legal request, without data, whose input has at most 2^`most_size_bits` elements.
Case reference_request(const package::Manifest& manifest, std::uint64_t seed,
                       std::int64_t most_size_bits);

/// Gives such a request elements that float32 arithmetic can get right.
void add_reference_data(const package::Manifest& manifest, std::uint64_t seed, Case& test);

}  // namespace wgk::testing
