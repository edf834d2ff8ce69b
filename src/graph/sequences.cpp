#include "graph/sequences.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Shape element_shape(const Ref& run) { return {run.shape().begin() + 1, run.shape().end()}; }

const Refs& runs_of(NodeView& node) {
  if (!is_sequence(node[0]) || is_none(node[0])) {
    fail(ErrorCode::invalid_argument, "input 0 must be a sequence");
  }
  return node[0].op->inputs;
}

std::int64_t sequence_length(NodeView& node) {
  std::int64_t length = 0;
  for (const Ref& run : runs_of(node)) {
    length += run.shape()[0];
  }
  return length;
}

/// From 0 to `last`, which is the default.
std::int64_t position_in(NodeView& node, std::size_t input, std::int64_t last) {
  const std::int64_t length = sequence_length(node);
  const std::int64_t position = node.has(input) ? node.number(input) : last;
  if (position < -length || position > last) {
    fail(ErrorCode::invalid_argument, "position {} is out of range for a sequence of {}", position,
         length);
  }
  return position < 0 ? position + length : position;
}

/// Appends the runs of the elements from `first` to below `end`.
Refs with_elements(Refs runs, NodeView& node, std::int64_t first, std::int64_t end = INT64_MAX) {
  for (std::int64_t start = 0; const Ref& run : runs_of(node)) {
    const std::int64_t from = std::max(first, start);
    const std::int64_t to = std::min(end, start + run.shape()[0]);
    if (from < to) {
      runs.push_back(node.builder.slice(run, 0, from - start, to - from));
    }
    start += run.shape()[0];
  }
  return runs;
}

Refs sequence_construct(NodeView& node) {
  node.integer("dtype", 0);
  Refs runs;
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    runs.push_back(as_run(node.builder, node[input]));
  }
  return {make_sequence(node.builder, runs)};
}

Refs sequence_at(NodeView& node) {
  Builder& builder = node.builder;
  if (!node[1].is_known() && runs_of(node).size() == 1) {
    return {builder.call("Gather", {runs_of(node)[0], builder.reshape(node[1], {})}, {})};
  }
  const std::int64_t position = position_in(node, 1, sequence_length(node) - 1);
  const Ref run = with_elements({}, node, position, position + 1)[0];
  return {builder.reshape(run, element_shape(run))};
}

Refs sequence_insert(NodeView& node) {
  const std::int64_t position = position_in(node, 2, sequence_length(node));
  Refs runs = with_elements({}, node, 0, position);
  runs.push_back(as_run(node.builder, node[1]));
  return {make_sequence(node.builder, with_elements(std::move(runs), node, position))};
}

Refs sequence_erase(NodeView& node) {
  const std::int64_t position = position_in(node, 1, sequence_length(node) - 1);
  return {make_sequence(node.builder,
                        with_elements(with_elements({}, node, 0, position), node, position + 1))};
}

Refs split_to_sequence(NodeView& node) {
  const Term x = node.term(0);
  const std::size_t axis = checked_axis(node.integer("axis", 0), x.rank());
  const std::int64_t length = x.shape()[axis];
  Ints sizes = node.has(1) ? node.integers(1) : Ints{1};
  const bool is_even = !node.has(1) || node[1].rank() == 0;
  // ONNX says that any `split` overrides keepdims, but PyTorch writes unbind with a split of 1.
  if (node.integer("keepdims", 1) == 0 && is_even && sizes[0] == 1) {
    return {make_sequence(node.builder, {x.moved(axis, 0)})};
  }
  Refs runs;
  std::int64_t first = 0;
  if (is_even && sizes[0] > 0) {
    first = length - length % sizes[0];
    Shape apart = x.shape();
    apart[axis] = sizes[0];
    apart.insert(apart.begin() + static_cast<std::ptrdiff_t>(axis), length / sizes[0]);
    runs.push_back(x.sliced(axis, 0, first).reshaped(apart).moved(axis, 0));
    sizes.assign(first < length ? 1 : 0, length - first);
  }
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > length - first) {
      first = -1;
      break;
    }
    runs.push_back(as_run(node.builder, x.sliced(axis, first, size)));
    first += size;
  }
  if (first != length) {
    fail(ErrorCode::invalid_argument, "cannot split a length of {} into {:.100}", length,
         to_string(sizes));
  }
  return {make_sequence(node.builder, runs)};
}

Refs concat_from_sequence(NodeView& node) {
  const bool stacks = node.integer("new_axis", 0) != 0;
  Refs parts;
  std::size_t axis = 0;
  for (const Ref& run : runs_of(node)) {
    axis = checked_axis(node.integer("axis"), run.rank() - (stacks ? 0 : 1));
    const Term part = Term(node.builder, run).moved(0, axis);
    Shape shape = stacks ? part.shape() : element_shape(run);
    shape[axis] = stacks ? shape[axis] : element_count({shape[axis], run.shape()[0]});
    parts.push_back(part.reshaped(shape));
  }
  if (parts.empty()) {
    fail(ErrorCode::invalid_argument, "the sequence is empty");
  }
  return {node.builder.concat(parts, axis)};
}

Refs count_sequence(NodeView& node) { return {node.builder.integers({sequence_length(node)}, {})}; }

Refs wrap_optional(NodeView& node) {
  node.other_attributes();
  return {node.has(0) ? node[0] : make_sequence(node.builder, {}, true)};
}

Refs has_element(NodeView& node) {
  return {node.builder.integers({node.has(0) && !is_none(node[0]) ? 1 : 0}, {}, DType::boolean)};
}

Refs get_element(NodeView& node) {
  if (is_none(node[0])) {
    fail(ErrorCode::invalid_argument, "the optional is empty");
  }
  return {node[0]};
}

}  // namespace

Ref make_sequence(Builder& builder, Refs runs, bool is_none) {
  std::erase_if(runs, [](const Ref& run) { return run.shape()[0] == 0; });
  return builder.add({.kind = Op::Kind::sequence,
                      .inputs = std::move(runs),
                      .results = {{DType::uint8, {0}}},
                      .function = is_none ? "None" : ""});
}

Ref as_run(Builder& builder, const Ref& element) {
  if (is_sequence(element)) {
    fail(ErrorCode::invalid_argument, "a sequence stands where a tensor must");
  }
  Shape shape = element.shape();
  shape.insert(shape.begin(), 1);
  return builder.reshape(element, shape);
}

Refs merged_runs(Builder& builder, const Ref& sequence) {
  const Refs& runs = sequence.op->inputs;
  Refs merged;
  for (auto end = runs.end(); end != runs.begin();) {
    auto first = end - 1;
    std::int64_t count = first->shape()[0];
    while (first != runs.begin() && first[-1].shape()[0] <= count &&
           first[-1].dtype() == first->dtype() &&
           element_shape(first[-1]) == element_shape(*first)) {
      count += (--first)->shape()[0];
    }
    merged.push_back(builder.concat({first, end}, 0));
    end = first;
  }
  return {merged.rbegin(), merged.rend()};
}

bool takes_sequence(const Node& node) {
  return node.op == "Identity" || node.op == "ConcatFromSequence" ||
         node.op.starts_with("Sequence") || node.op.starts_with("Optional");
}

Rules sequence_rules() {
  return {{"ConcatFromSequence", concat_from_sequence},
          {"Optional", wrap_optional},
          {"OptionalGetElement", get_element},
          {"OptionalHasElement", has_element},
          {"SequenceAt", sequence_at},
          {"SequenceConstruct", sequence_construct},
          {"SequenceEmpty", sequence_construct},
          {"SequenceErase", sequence_erase},
          {"SequenceInsert", sequence_insert},
          {"SequenceLength", count_sequence},
          {"SplitToSequence", split_to_sequence}};
}

}  // namespace wgk::graph
