#pragma once

#include <array>

#include "decoder/config.hpp"
#include "graph/graph.hpp"

namespace wgk::decoder {

/// In radians a position, for each pair of a head. `parameters` are the `rope_parameters` of
/// transformers 5, or the `rope_scaling` of 4, which has no `theta` of its own.
std::vector<float> rotary_frequencies(const Config& parameters, double theta, std::int64_t depth);
/// The cosines and the sines, each [positions, pairs].
std::array<graph::ConstantPtr, 2> rotary_tables(const std::vector<float>& frequencies,
                                                std::int64_t positions);

}  // namespace wgk::decoder
