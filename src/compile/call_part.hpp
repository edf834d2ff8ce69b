#pragma once

#include "graph/specialise.hpp"

namespace wgk::compile {

/// One call of a built-in package as a model, with a tensor for each of its `ports`, as stored.
graph::Part part_of_call(const graph::Packages& packages, const package::Manifest& manifest,
                         const plan::Request& request, const std::vector<plan::Port>& ports,
                         std::uint64_t binding_bytes);

}  // namespace wgk::compile
