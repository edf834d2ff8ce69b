#pragma once

#include "graph/window.hpp"

// These take and give [batch, channels, spatial...]. In memory, a result's channels are innermost,
// and its float32 sums are not yet rounded.
namespace wgk::graph {

/// `w` is [outputs, channels / groups, taps...]. A pad may be negative.
Term convolved(const Term& x, const Term& w, const Window& window, std::int64_t groups);

/// `pool` is "max", "sum", "mean", or "padded_mean", which counts the padding.
Term pooled(const Term& x, const Window& window, const std::string& pool);

/// A vector with an element for each channel of x, in a shape that broadcasts against it.
Term per_channel(const Term& vector, const Ref& x);

}  // namespace wgk::graph
