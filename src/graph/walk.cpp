#include "graph/walk.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"
#include "graph/sequences.hpp"

namespace wgk::graph {
namespace {

// Unrolled turns fuse and need no host between them, but each must be planned.
constexpr std::int64_t max_unrolled_nodes = 1024;
// In the inputs and outputs of a loop's two nodes.
constexpr std::size_t turn_slot = 1;

void keep_on_device(Part& part, Stage& next, ValueId value, const Ref& ref) {
  part.outputs.push_back(ref);
  next.tensors.push_back({value, {ref.dtype(), ref.shape()}, ref.dtype(), ref.op->is_state});
}

}  // namespace

Walk::Walk(const Graph& graph, Builder& builder, const Stage& stage)
    : graph_(graph),
      builder_(builder),
      stage_(stage),
      values_(graph.names.size()),
      at_(stage.node) {
  std::map<ValueId, Refs> tensors;
  for (std::size_t index = 0; index < stage.tensors.size(); ++index) {
    const Stage::OnDevice& tensor = stage.tensors[index];
    builder.begin_node(graph.names[tensor.value]);
    const Ref input = builder.add({.kind = Op::Kind::input,
                                   .results = {{tensor.stored, tensor.type.shape}},
                                   .is_state = tensor.is_state,
                                   .input = index});
    values_[tensor.value] = builder.cast(input, tensor.type.dtype);
    if (!stage.sequences.empty()) {
      tensors[tensor.value].push_back(values_[tensor.value]);
    }
  }
  for (const auto& [value, constant] : stage.on_host) {
    values_[value] = builder.constant(constant);
  }
  for (const auto& [value, is_none] : stage.sequences) {
    values_[value] = make_sequence(builder, tensors[value], is_none);
  }
}

Refs Walk::run() {
  run_to(graph_.nodes.size());
  Refs outputs = refs_of(graph_.output_ids);
  if (std::ranges::any_of(outputs, is_sequence)) {
    fail(ErrorCode::unsupported, "a model's output cannot be a sequence or an empty optional");
  }
  return outputs;
}

void Walk::run_to(std::size_t end) {
  while (at_ < end) {
    const Node& node = graph_.nodes[at_];
    try {
      at_ = step(node) ? node.target : at_ + 1;
    } catch (const Error& error) {
      throw prefixed(fmt::format("{} {:.100?}", node.op, node.name), error);
    }
  }
}

Refs Walk::refs_of(const std::vector<ValueId>& values) {
  Refs refs;
  refs.reserve(values.size());
  for (const ValueId value : values) {
    if (value != absent && !values_[value] && graph_.constants[value]) {
      const ConstantPtr& constant = graph_.constants[value];
      builder_.begin_node(graph_.names[value]);
      values_[value] = builder_.add({.kind = Op::Kind::constant,
                                     .results = {constant->type},
                                     .is_fixed = true,
                                     .initializer = value,
                                     .constant = constant});
    }
    refs.push_back(value == absent ? Ref() : values_[value]);
  }
  return refs;
}

bool Walk::step(const Node& node) {
  NodeView view(builder_, node, refs_of(node.inputs));
  builder_.begin_node(node.name);
  if (node.kind == Node::Kind::enter || node.kind == Node::Kind::again) {
    return node.kind == Node::Kind::enter ? enter(node, std::move(view.inputs))
                                          : end_turn(node, std::move(view.inputs));
  }
  if (node.kind != Node::Kind::compute) {
    return node.kind == Node::Kind::jump || view.number(0) == 0;
  }
  for (std::size_t input = 0; input < view.inputs.size(); ++input) {
    if (is_sequence(view.inputs[input]) && (input > 0 || !takes_sequence(node))) {
      fail(ErrorCode::invalid_argument, "input {} must be a tensor", input);
    }
  }
  Refs outputs = apply_rule(view);
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (view.wants(output)) {
      values_[node.outputs[output]] = std::move(outputs[output]);
    }
  }
  return false;
}

bool Walk::enter(const Node& node, Refs given) {
  const NodeView view(builder_, node, given);
  const std::int64_t limit = view.has(0) ? view.number(0) : INT64_MAX;
  const bool skips = limit <= 0 || (view.has(1) && view.number(1) == 0);
  given[0] = builder_.integers({limit}, {});
  given[turn_slot] = builder_.integers({0}, {});
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    values_[node.outputs[slot]] = given[slot];
  }
  const Node& again = graph_.nodes[node.target - 1];
  if (skips && given.size() > node.outputs.size()) {
    rehearse(again, node.outputs.size(), given);
  }
  for (std::size_t slot = node.outputs.size(); slot < given.size(); ++slot) {
    values_[again.outputs[slot]] = skips ? given[slot] : Ref();
  }
  return skips;
}

// Nothing reads the turn's ops, so none of them runs. If it fails, the declared shapes stay.
void Walk::rehearse(const Node& again, std::size_t first_row, Refs& outputs) {
  const std::size_t at = at_++;
  std::map<ValueId, Refs> rows = std::exchange(rows_, {});
  Ref& turn = values_[again.inputs[turn_slot]];
  turn = builder_.output_copy(turn);
  try {
    run_to(graph_.nodes[at].target - 1);
    const Refs given = refs_of(again.inputs);
    for (std::size_t slot = first_row; slot < outputs.size(); ++slot) {
      outputs[slot] = builder_.copy(builder_.slice(as_run(builder_, given[slot]), 0, 0, 0));
    }
  } catch (const ValueNeeded&) {  // NOLINT(bugprone-empty-catch)
  } catch (const Error&) {        // NOLINT(bugprone-empty-catch)
  }
  at_ = at;
  rows_ = std::move(rows);
  turn_end_.reset();
}

bool Walk::end_turn(const Node& node, Refs given) {
  const std::size_t first_row = graph_.nodes[node.target - 1].outputs.size();
  const Ref condition = given[0] = builder_.cast(builder_.reshape(given[0], {}), DType::boolean);
  Ref& turn = given[turn_slot];
  turn = turn ? builder_.map("Add", {turn, builder_.integers({1}, {})}) : turn;
  const std::int64_t done = turn && turn.is_known() ? integers_of(turn)[0] : 0;
  const std::int64_t limit = integers_of(given.back())[0];
  const bool ends = done == limit || (condition.is_known() && integers_of(condition)[0] == 0);

  const auto body = std::span(graph_.nodes).subspan(node.target, at_ - node.target);
  const std::int64_t size = std::ssize(body) + 1;
  // Exporters give a while loop a limit that stands for none.
  const std::int64_t ahead = limit < INT32_MAX ? limit - done : 1;
  unrolled_ += size;
  const bool is_in_line =
      node.target > stage_.node &&
      (ends || (condition.is_known() && unrolled_ + ahead * size <= max_unrolled_nodes));
  const auto reads_turn = [&](const Node& other) {
    return std::ranges::count(other.inputs, node.inputs[turn_slot]) != 0;
  };
  if (!is_in_line && std::ranges::none_of(body, reads_turn) &&
      std::ranges::count(node.inputs, node.inputs[turn_slot]) == 1) {
    turn = {};
  }
  for (std::size_t slot = 0; slot < first_row; ++slot) {
    Ref& value = values_[node.outputs[slot]];
    const Ref& next = given[slot];
    // A value on the host is part of a stage's key.
    const bool leaves_host = !is_in_line && !ends && slot >= turn_slot && next && next.is_known() &&
                             next.dtype() != float64 &&
                             (next != value || !is_small_and_known(next));
    value = leaves_host ? builder_.output_copy(next) : next;
  }
  for (std::size_t slot = first_row; slot < node.outputs.size(); ++slot) {
    const ValueId output = node.outputs[slot];
    rows_[output].push_back(as_run(builder_, given[slot]));
    if (is_in_line && ends) {
      values_[output] = builder_.concat(std::move(rows_[output]), 0);
      rows_.erase(output);
    }
  }
  if (!is_in_line) {
    turn_end_ = {done, ends ? 0 : limit};
    // NOLINTNEXTLINE(hicpp-exception-baseclass): it is no failure.
    throw ValueNeeded{ends || condition.is_known() ? absent : node.outputs[0]};
  }
  return !ends;
}

// A branch is left out, as a read-back costs less than planning each turn.
ValueId Walk::turn_behind(ValueId needed) const {
  if (turn_end_ || graph_.nodes[at_].kind == Node::Kind::jump_unless) {
    return absent;
  }
  ValueId source = absent;
  std::set<const Op*> seen;
  for (std::vector open{values_[needed].op}; !open.empty();) {
    const Op* op = open.back();
    open.pop_back();
    if (op->kind == Op::Kind::input) {
      if (source != absent) {
        return absent;
      }
      source = stage_.tensors[op->input].value;
    }
    for (const Ref& input : op->inputs) {
      if (seen.insert(input.op).second) {
        open.push_back(input.op);
      }
    }
  }
  const auto counts_turns = [&](const Node& node) {
    return node.kind == Node::Kind::again && node.inputs[turn_slot] == source;
  };
  return std::ranges::any_of(graph_.nodes, counts_turns) ? source : absent;
}

// A value is live if it may be read before it is written again.
void Walk::mark_reads(std::size_t first, std::size_t end, std::vector<bool> is_written,
                      std::vector<bool>& is_live, bool goes_round) const {
  for (std::size_t index = first; index < end; ++index) {
    const Node& node = graph_.nodes[index];
    if (!goes_round || index != at_ || !turn_end_) {
      for (const ValueId value : node.inputs) {
        if (value != absent && !is_written[value]) {
          is_live[value] = true;
        }
      }
      for (const ValueId value : node.outputs) {
        if (value != absent) {
          is_written[value] = true;
        }
      }
    }
    if (goes_round && node.kind == Node::Kind::again && node.target <= at_) {
      mark_reads(node.target, index + 1, is_written, is_live, false);
    }
  }
  for (const ValueId value : goes_round ? graph_.output_ids : std::span<const ValueId>()) {
    is_live[value] = is_live[value] || !is_written[value];
  }
}

void Walk::stop(ValueId needed, Part& part) {
  std::vector<bool> is_live(values_.size());
  mark_reads(at_, graph_.nodes.size(), is_live, is_live, true);
  Stage& next = part.next.emplace(Stage{.node = at_, .turn_end = turn_end_});
  for (ValueId value = 0; value < values_.size(); ++value) {
    const Ref& ref = values_[value];
    if (value == needed) {
      part.needed = part.outputs.size();
    } else if (!is_live[value] || !ref ||
               (ref.op->constant && ref.op->constant == graph_.constants[value])) {
      continue;
    }
    if (is_sequence(ref)) {
      next.sequences.emplace_back(value, is_none(ref));
      for (const Ref& run : merged_runs(builder_, ref)) {
        keep_on_device(part, next, value, run);
      }
    } else if (is_small_and_known(ref) || (ref.is_known() && ref.is_whole())) {
      next.on_host.emplace_back(value, make_constant({ref.dtype(), ref.shape()}, bytes_of(ref)));
    } else {
      keep_on_device(part, next, value, ref);
    }
  }
  for (const auto& [value, pending] : rows_) {
    const Term rows(builder_, builder_.concat(pending, 0));
    // The device copies only whole words, and perhaps none from a caller's buffer.
    const Ref stored = pending[0].view.count() % 2 == 0 ? rows : rows.widened();
    part.outputs.push_back(stored.op->kind == Op::Kind::input ? builder_.output_copy(stored)
                                                              : stored);
    next.rows.push_back({value, {rows.dtype(), rows.shape()}, stored.dtype()});
  }
}

}  // namespace wgk::graph
