#pragma once

#include <cstdint>

#include "testing/cases.hpp"

namespace wgk::testing {

/// A legal request, without data, whose input has at most 2^`most_size_bits` elements.
Case random_request(const package::Manifest& manifest, std::uint64_t seed,
                    std::int64_t most_size_bits);

/// A legal request for an operator that has a reference. `request_seed` decides its types, shapes
/// and attributes, and `data_seed` its elements, which float32 arithmetic can get right.
Case random_case(const package::Manifest& manifest, std::uint64_t request_seed,
                 std::uint64_t data_seed);

}  // namespace wgk::testing
