#pragma once

#include <string>
#include <vector>

#include "compile/expression.hpp"
#include "graph/packages.hpp"

namespace wgk::compile {

/// The call of a package that computes an op, with the maps that are joined to it.
struct Kernel {
  std::string summary;  ///< "MatMul Add Erf"
  package::PackagePtr package;
  plan::Request request;
  /// By port. A binding starts at its view's offset, and an output is the whole result.
  std::vector<std::pair<std::string, Ref>> tensors;
};

/// With no `readers`, nothing is joined.
Kernel kernel_for(const Op& op, const Readers* readers, const graph::Packages& packages);

}  // namespace wgk::compile
