#pragma once

#include <memory>
#include <string>

#include "graph/specialise.hpp"

namespace wgk::runtime {

/// A model that is read, on no device.
struct LoadedModel {
  LoadedModel(graph::Graph its_graph, std::vector<package::PackagePtr> stand_ins, bool its_fusing);

  struct Given {
    std::string_view name;
    Layout layout;
    Shape shape;
  };

  /// Where a run starts, with its tensors in this order. Throws for an input that is missing,
  /// unknown, or not as the model declares it.
  [[nodiscard]] graph::Stage first_stage(const std::vector<Given>& inputs) const;

  graph::Graph graph;
  graph::Packages packages;
  bool fuses;
};

}  // namespace wgk::runtime
