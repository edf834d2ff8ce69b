#pragma once

#include "decoder/checkpoint.hpp"
#include "decoder/config.hpp"

namespace wgk::decoder {

/// Throws for an architecture, or a setting of one, that wgk does not implement.
void check_architecture(Config config);

/// With the ports of an ONNX decoder, for so many positions. Its activations are float32.
graph::Graph build_graph(Config config, Checkpoint checkpoint, std::int64_t positions);

}  // namespace wgk::decoder
