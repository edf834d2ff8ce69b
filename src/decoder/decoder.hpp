#pragma once

#include "decoder/config.hpp"
#include "decoder/files.hpp"
#include "decoder/step.hpp"

namespace wgk::decoder {

/// A language model that is read and checked, on no device.
struct Decoder {
  graph::Graph graph;
  Step step;
  Sampling sampling;
};

Decoder read_decoder(const Files& files, const LanguageModelOptions& options);

}  // namespace wgk::decoder
