#include "runtime/loaded_model.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "graph/edit.hpp"

namespace wgk::runtime {
namespace {

void check_shape(const ModelPort& port, const Shape& shape) {
  const auto suits = [](const ModelPort::Dimension& declared, std::int64_t size) {
    return declared.size.value_or(size) == size;
  };
  if (!port.shape || std::ranges::equal(*port.shape, shape, suits)) {
    return;
  }
  std::vector<std::string> sizes;
  for (const ModelPort::Dimension& dimension : *port.shape) {
    const std::string name = dimension.name.empty() ? "?" : dimension.name;
    sizes.push_back(dimension.size ? std::to_string(*dimension.size) : name);
  }
  fail(ErrorCode::invalid_argument, "input {:?} has shape {}, but the model takes [{}]", port.name,
       to_string(shape), fmt::join(sizes, ", "));
}

}  // namespace

LoadedModel::LoadedModel(graph::Graph its_graph, std::vector<package::PackagePtr> stand_ins,
                         bool its_fusing)
    : graph(std::move(its_graph)), packages(std::move(stand_ins)), fuses(its_fusing) {
  if (fuses && !packages.stand_in("com.microsoft", "MatMulNBits")) {
    graph::merge_projections(graph);
  }
  if (fuses) {
    graph::defer_light_nodes(graph);
  }
}

graph::Stage LoadedModel::first_stage(const std::vector<Given>& inputs) const {
  graph::Stage stage;
  for (const auto& [name, layout, shape] : inputs) {
    const auto port = std::ranges::find(graph.inputs, name, &ModelPort::name);
    if (port == graph.inputs.end()) {
      throw Error(ErrorCode::invalid_argument,
                  unknown_name("input", name, package::names_of(graph.inputs)));
    }
    if (layout.dtype != port->dtype || layout.storage == Storage::packed) {
      fail(
          ErrorCode::invalid_argument, "input {:?} is {}, but the model takes {}", name,
          layout.dtype == port->dtype ? storage_name(layout) : std::string(to_string(layout.dtype)),
          to_string(port->dtype.value_or(layout.dtype)));
    }
    check_shape(*port, shape);
    stage.tensors.push_back({graph.input_ids[port - graph.inputs.begin()],
                             {layout.dtype, shape},
                             layout.storage_dtype()});
  }
  std::vector<std::string_view> missing;
  for (const ModelPort& port : graph.inputs) {
    if (!port.has_default && std::ranges::count(inputs, port.name, &Given::name) == 0) {
      missing.push_back(port.name);
    }
  }
  if (!missing.empty()) {
    fail(ErrorCode::invalid_argument, "missing input {:?}", fmt::join(missing, ", "));
  }
  return stage;
}

}  // namespace wgk::runtime
