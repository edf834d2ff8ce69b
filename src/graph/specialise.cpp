#include "graph/specialise.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "graph/edit.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"
#include "graph/walk.hpp"

namespace wgk::graph {
namespace {

constexpr std::size_t most_listed = 24;
// For the trial of a model with free dimensions. 1 would broadcast where nothing else does.
constexpr std::int64_t trial_length = 2;

// The host has float64 for what follows from shapes and constants, but not for an input's data.
void count_lacking_types(const Graph& graph, std::map<std::string, std::size_t>& counts) {
  std::set<ValueId> data(graph.input_ids.begin(), graph.input_ids.end());
  for (const Node& node : graph.nodes) {
    const bool reads_data = node.op != "Shape" && node.op != "Size" &&
                            std::ranges::any_of(node.inputs, [&](ValueId input) {
                              return input != absent && data.contains(input);
                            });
    if (reads_data) {
      data.insert(node.outputs.begin(), node.outputs.end());
    }
    // Only these operators know that such a weight is not of the 8-bit type that it reads as.
    const bool takes_nibbles = node.op == "GatherBlockQuantized" || node.op == "QuantizeLinear" ||
                               node.op == "DequantizeLinear";
    for (const ValueId input : takes_nibbles ? std::span<const ValueId>() : node.inputs) {
      if (input != absent && graph.constants[input] && graph.constants[input]->nibbles) {
        ++counts[graph.constants[input]->type.dtype == DType::int8 ? "the type int4"
                                                                   : "the type uint4"];
      }
    }
    const auto to = node.op == "Cast" ? node.attributes.find("to") : node.attributes.end();
    const auto* code =
        to == node.attributes.end() ? nullptr : std::get_if<std::int64_t>(&to->second.data());
    if (code != nullptr && !from_onnx_code(*code) && (reads_data || *code != float64_code)) {
      ++counts["the type " + onnx_type_name(*code)];
    }
  }
}

// Types and attributes show only as the rules run. Any other failure may be that of a wrong guess.
void try_out(const Graph& graph, const Packages& packages) {
  Stage stage;
  bool is_guess = false;
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    const ModelPort& port = graph.inputs[index];
    if (port.has_default) {
      is_guess = true;
      continue;
    }
    if (!port.shape || !port.dtype) {
      return;
    }
    Shape shape;
    for (const ModelPort::Dimension& dimension : *port.shape) {
      shape.push_back(dimension.size.value_or(trial_length));
      is_guess |= !dimension.size;
    }
    stage.tensors.push_back({graph.input_ids[index], {*port.dtype, shape}, *port.dtype});
  }
  try {
    specialise(graph, packages, stage, false);
  } catch (const Error& error) {
    if (!is_guess || error.code() == ErrorCode::unsupported) {
      throw;
    }
  }
}

}  // namespace

Part specialise(const Graph& graph, const Packages& packages, const Stage& stage, bool fuses,
                std::uint64_t binding_bytes) {
  Part part{.builder = std::make_unique<Builder>(packages, fuses, binding_bytes)};
  Walk walk(graph, *part.builder, stage);
  try {
    part.outputs = walk.run();
  } catch (const ValueNeeded& needed) {
    // The run knows the number of a turn, so the stage begins again with that on the host.
    if (const ValueId turn = walk.turn_behind(needed.value); turn != absent) {
      Walk(graph, *part.builder, stage).stop(turn, part);
    } else {
      walk.stop(needed.value, part);
    }
  }
  // An input passes on as it is. Every other output needs a whole result of its own.
  std::set<std::pair<const Op*, std::size_t>> claimed;
  for (Ref& output : part.outputs) {
    const Op& op = *output.op;
    const bool is_own = op.kind == Op::Kind::input ? part.next.has_value()
                                                   : op.kind != Op::Kind::constant && !op.is_fixed;
    if (!is_own || !output.is_whole() || claimed.contains({&op, output.result})) {
      part.builder->begin_node(op.node);
      output = part.builder->output_copy(output);
    }
    claimed.emplace(output.op, output.result);
  }
  return part;
}

void check_supported(const Graph& graph, const Packages& packages) {
  std::map<std::string, std::size_t> counts = graph.unsupported;
  count_lacking_types(graph, counts);
  for (const Node& node : graph.nodes) {
    if (!is_supported(node, packages)) {
      const std::string name = qualified_name(node);
      ++counts[packages.builtin().find(node.domain, node.op)
                   ? fmt::format("{} at opset {}", name, node.opset)
                   : name];
    }
  }
  if (counts.empty()) {
    try_out(graph, packages);
    return;
  }
  std::vector<std::pair<std::string, std::size_t>> missing(counts.begin(), counts.end());
  std::ranges::stable_sort(missing, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> listed;
  for (const auto& [name, count] :
       std::span(missing).first(std::min(missing.size(), most_listed))) {
    listed.push_back(fmt::format("{:.60} ({})", name, count));
  }
  fail(ErrorCode::unsupported, "the model needs what wgk lacks: {}{}", fmt::join(listed, ", "),
       missing.size() > most_listed ? fmt::format(", and {} more", missing.size() - most_listed)
                                    : "");
}

}  // namespace wgk::graph
