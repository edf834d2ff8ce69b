#pragma once

#include "graph/edit.hpp"

namespace wgk::decoder {

inline constexpr std::int64_t default_context = 4096;

/// How many tokens a sequence may have, within what the graph and `most` allow. 0 is no limit.
///
/// LongRoPE takes other angles for all tokens once a sequence passes some length, which would
/// spoil what a cache holds. So that length is a limit too, and its test becomes a constant.
std::int64_t settle_context(graph::Editor& edit, std::int64_t most,
                            std::optional<std::int64_t> asked);

}  // namespace wgk::decoder
