#include "decoder/step.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/fail.hpp"
#include "decoder/context_length.hpp"
#include "decoder/projections.hpp"
#include "graph/host.hpp"

namespace wgk::decoder {
namespace {

using graph::Graph;

constexpr std::string_view past_prefix = "past_key_values.";
// Up to here one workgroup takes a head through the cache as fast as several and a further
// dispatch.
constexpr std::int64_t short_reach = 384;

// Of GroupQueryAttention's inputs.
enum : std::size_t { past_key = 3, past_value, lengths, total_length, score_bias = 10 };

std::int64_t stated_size(const ModelPort& port, std::size_t rank, std::size_t axis,
                         std::int64_t hint) {
  const std::int64_t size =
      port.shape && port.shape->size() == rank ? (*port.shape)[axis].size.value_or(hint) : hint;
  if (size < 1 || size > INT32_MAX) {
    fail(ErrorCode::invalid_file,
         "neither its graph nor a config.json or genai_config.json beside it gives axis {} of "
         "{:.100?}",
         axis, port.name);
  }
  return size;
}

std::size_t output_named(const Graph& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.outputs, name, &ModelPort::name);
  if (found == graph.outputs.end()) {
    fail(ErrorCode::unsupported, "it is no decoder with a cache, as it has no output {:.100?}",
         name);
  }
  return found - graph.outputs.begin();
}

/// Drops the nodes that no output needs.
void prune(graph::Editor& edit) {
  std::set<ValueId> needed(edit.graph.output_ids.begin(), edit.graph.output_ids.end());
  std::vector<bool> is_kept(edit.graph.nodes.size());
  for (std::size_t index = is_kept.size(); index-- > 0;) {
    const graph::Node& node = edit.graph.nodes[index];
    is_kept[index] = node.kind != graph::Node::Kind::compute ||
                     std::ranges::any_of(node.outputs, [&](ValueId value) {
                       return value != graph::absent && needed.contains(value);
                     });
    if (is_kept[index]) {
      needed.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  edit.rewrite([&](graph::Node node, std::size_t index) {
    if (is_kept[index]) {
      edit.graph.nodes.push_back(std::move(node));
    }
  });
}

/// Whether the lengths of the mask and of the cache can reach the logits only as an attention's
/// bias, which the rule of Attend checks.
bool ignores_lengths(Graph graph, const Step& step, const std::set<ValueId>& presents) {
  std::multiset<ValueId> caches;
  for (graph::Node& node : graph.nodes) {
    if (node.op == "Attend") {
      caches.insert({node.inputs[past_key], node.inputs[past_value]});
      node.inputs.resize(std::max<std::size_t>(node.inputs.size(), score_bias + 1), graph::absent);
      node.inputs[past_key] = node.inputs[past_value] = node.inputs[score_bias] = graph::absent;
    }
  }
  graph::Editor edit(graph);
  prune(edit);
  const auto tells = [&](ValueId value) {
    return value == step.mask_shape || value == step.past || caches.contains(value) ||
           presents.contains(value);
  };
  return caches.size() == step.caches.size() &&
         std::ranges::all_of(step.caches,
                             [&](const auto& cache) { return caches.count(cache.value) == 1; }) &&
         std::ranges::none_of(graph.nodes, [&](const auto& node) {
           return std::ranges::any_of(node.inputs, tells);
         });
}

bool runs_in_place(const Graph& graph, const Step& step) {
  graph::Stage stage = step.stage({.tokens = 2});
  stage.tensors = {{step.tokens, {DType::int64, {1, 2}}, DType::int64},
                   {step.positions, {DType::int32, {1}}, DType::int32}};
  for (const Step::Cache& cache : step.caches) {
    stage.tensors.push_back({cache.value,
                             {cache.dtype, {1, cache.heads, step.context, cache.depth}},
                             cache.dtype,
                             true});
  }
  try {
    return !graph::specialise(graph, graph::Packages(), stage, false).next;
  } catch (const Error&) {
    return false;
  }
}

/// Makes each of the graph's own inputs from the step's, before its other nodes.
void add_inputs(graph::Editor& edit, Step& step, const Hints& hints, Weights weights) {
  Graph& graph = edit.graph;
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    const ModelPort& port = graph.inputs[index];
    const ValueId id = graph.input_ids[index];
    const DType dtype = port.dtype.value_or(DType::float32);
    const auto give = [&](ValueId value) { edit("Cast", {value}, {{"to", onnx_code(dtype)}}, id); };
    edit.name = port.name;
    if (port.name == "input_ids") {
      give(step.tokens);
    } else if (port.name == "attention_mask") {
      give(edit("Expand", {edit.integers({1}), step.mask_shape}));
    } else if (port.name == "position_ids") {
      // Padding may lie past the last position.
      const ValueId first = edit("Reshape", {step.positions, edit.integers({-1, 1})});
      const ValueId ids = edit("Add", {edit("CastLike", {first, step.offsets}), step.offsets});
      give(edit("Min", {ids, edit.integers({step.context - 1})}));
    } else if (port.name == "use_cache_branch") {
      give(step.past);
    } else if (port.name == "num_logits_to_keep") {
      give(edit.value(port.name, graph::from_integers({DType::int64, {}}, {0})));
    } else if (port.name.starts_with(past_prefix)) {
      const Step::Cache& cache = step.caches.emplace_back(
          Step::Cache{step.is_in_place ? id : edit.value(port.name), stated_size(port, 4, 1, 0),
                      stated_size(port, 4, 3, hints.head_depth),
                      step.is_in_place && weights != Weights::as_stored ? DType::float16 : dtype});
      if (!step.is_in_place) {
        give(edit("Slice", {cache.value, edit.integers({0}), step.past, edit.integers({2})}));
      }
    } else if (!port.has_default) {
      fail(ErrorCode::unsupported, "wgk does not know what to give it as {:.100?}", port.name);
    }
  }
}

/// Nothing if the graph does not allow what `is_in_place` asks.
std::optional<Step> try_step(Graph& graph, const Hints& hints, const LanguageModelOptions& options,
                             bool is_in_place) {
  graph::Editor edit(graph);
  const std::size_t logits = output_named(graph, "logits");
  const auto ids = std::ranges::find(graph.inputs, "input_ids", &ModelPort::name);
  if (ids == graph.inputs.end()) {
    fail(ErrorCode::unsupported, R"(it has no input "input_ids")");
  }
  Step step{is_in_place, settle_context(edit, hints.max_context, options.context),
            stated_size(graph.outputs[logits], 3, 2, hints.vocabulary)};
  // A builder may have cut the logits down to the last token's.
  const auto& stated = graph.outputs[logits].shape;
  step.gives_last_only = stated && stated->size() == 3 && (*stated)[1].size == 1;
  for (ValueId* value :
       {&step.tokens, &step.positions, &step.settings, &step.random, &step.seen, &step.last,
        &step.offsets, &step.mask_shape, &step.total, &step.past, &step.top_k}) {
    *value = edit.value("the step");
  }
  const ValueId scores = adopt_projections(edit, graph.input_ids[ids - graph.inputs.begin()],
                                           graph.output_ids[logits], step.last, options.weights);
  std::set<ValueId> presents;
  edit.rewrite([&](graph::Node node, std::size_t index) {
    if (index == 0) {
      add_inputs(edit, step, hints, options.weights);
    }
    if (is_in_place && qualified_name(node) == "com.microsoft.GroupQueryAttention" &&
        node.inputs.size() > total_length) {
      node.domain = graph::own_domain;
      node.op = "Attend";
      node.inputs[lengths] = step.positions;
      node.inputs[total_length] = step.total;
      std::ranges::copy_if(node.outputs | std::views::drop(1),
                           std::inserter(presents, presents.end()),
                           [](ValueId value) { return value != graph::absent; });
    }
    graph.nodes.push_back(std::move(node));
  });
  edit.name = "the sampler";
  std::vector<ValueId> outputs{
      edit("wgk.decoder.Sample",
           {scores, step.settings, step.top_k, step.random, step.positions, step.seen})};
  for (const ModelPort& port : graph.inputs) {
    if (!is_in_place && port.name.starts_with(past_prefix)) {
      outputs.push_back(
          graph.output_ids[output_named(graph, "present." + port.name.substr(past_prefix.size()))]);
    }
  }
  if (step.caches.empty()) {
    fail(ErrorCode::unsupported, "it is no decoder with a cache, as it has no input {}0.key",
         past_prefix);
  }
  graph.output_ids = std::move(outputs);
  prune(edit);
  return !is_in_place || (ignores_lengths(graph, step, presents) && runs_in_place(graph, step))
             ? std::optional(step)
             : std::nullopt;
}

}  // namespace

graph::Stage Step::stage(const Size& size) const {
  const std::int64_t length = size.past + size.tokens;
  const std::int64_t reach = !is_in_place                               ? length
                             : length <= short_reach || size.tokens > 1 ? short_reach
                                                                        : context;
  const auto integers = [](const graph::Ints& elements) {
    return graph::from_integers({DType::int64, {std::ssize(elements)}}, elements);
  };
  return {.on_host = {{offsets, integers(graph::counting(size.tokens))},
                      {mask_shape, integers({size.rows, reach})},
                      {total, integers({reach})},
                      {past, integers({is_in_place ? 0 : size.past})},
                      {top_k, integers({size.top_k})}}};
}

Step make_step(Graph& graph, const Hints& hints, const LanguageModelOptions& options) {
  Graph changed = graph;
  if (const std::optional<Step> step = try_step(changed, hints, options, true)) {
    graph = std::move(changed);
    return *step;
  }
  return try_step(graph, hints, options, false).value();
}

}  // namespace wgk::decoder
