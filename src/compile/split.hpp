#pragma once

#include "graph/specialise.hpp"

namespace wgk::compile {

/// The same outputs, from ops that each bind at most so many bytes of a tensor. An op that cannot
/// be split stays as it is, for the planner to refuse.
graph::Part split(const graph::Part& part, std::uint64_t binding_bytes);

}  // namespace wgk::compile
