#include "compile/expression.hpp"

#include <algorithm>
#include <bit>

#include "graph/host.hpp"

namespace wgk::compile {
namespace {

constexpr std::size_t max_steps = 32;
constexpr std::size_t max_literal_words = 16;
// Up to here a dispatch costs more than computing a broadcast value again for each element.
constexpr std::int64_t max_recomputed_elements = 1 << 16;

std::size_t words_of(const Ref& literal) { return gpu_bytes(literal.dtype()) == 8 ? 2 : 1; }

/// Beside a read from memory, one sum or product with a number costs nothing.
bool is_free(const Op& op) {
  return (op.function == "Add" || op.function == "Sub" || op.function == "Mul") &&
         (op.inputs[0].is_literal() || op.inputs[1].is_literal());
}

void append_literal(const Ref& literal, Value::List& words) {
  const Ref one = graph::first_of(literal);
  if (graph::is_real(one.dtype())) {
    words.emplace_back(std::bit_cast<std::uint32_t>(static_cast<float>(graph::reals_of(one)[0])));
    return;
  }
  const auto bits = static_cast<std::uint64_t>(graph::integers_of(one)[0]);
  for (std::size_t word = 0; word < words_of(one); ++word) {
    words.emplace_back(static_cast<std::uint32_t>(bits >> (32 * word)));
  }
}

}  // namespace

// Ops are taken from the last to the first, so all the edges into one are known when its turn
// comes.
Expression::Expression(const Ref& root, const Readers* readers, std::size_t max_operands)
    : readers_(readers), max_operands_(max_operands), root_(root) {
  add_edge(root);
  // NOLINTNEXTLINE(modernize-loop-convert): the map grows on the way.
  for (auto next = edges_.rbegin(); next != edges_.rend(); ++next) {
    const Edges& edges = next->second;
    const Op& op = *edges.refs.front().op;
    if (op.kind != Op::Kind::map || !join(edges, &op == root.op || op.is_score)) {
      operands_.insert(operands_.begin(), edges.refs.begin(), edges.refs.end());
    }
  }
}

void Expression::add_edge(const Ref& ref) {
  if (ref.is_literal()) {
    literal_words_ += words_of(ref);
    return;
  }
  Edges& edges = edges_[ref.op->number];
  ++edges.count;
  if (std::ranges::count(edges.refs, ref) == 0) {
    edges.refs.push_back(ref);
    leaves_ += ref.op->kind == Op::Kind::dots ? 0 : 1;
  }
}

bool Expression::owns(const Ref& operand, std::size_t views) const {
  const Edges& edges = edges_.at(operand.op->number);
  return readers_ != nullptr && edges.refs.size() == views &&
         edges.count == (*readers_)[operand.op->number] &&
         operand.op->is_fixed == root_.op->is_fixed;
}

bool Expression::join(const Edges& edges, bool must) {
  const Ref& ref = edges.refs.front();
  const std::int64_t count = ref.view.count();
  if (!must && (!owns(ref) || joined_.size() >= max_steps ||
                (count > ref.view.distinct_count() && count > max_recomputed_elements &&
                 !is_free(*ref.op)))) {
    return false;
  }
  std::vector<Ref> inputs;
  std::size_t leaves = leaves_ - 1;
  std::size_t words = literal_words_;
  for (const Ref& input : ref.op->inputs) {
    std::optional<View> view = ref.view.over(input.view);
    if (!view) {
      return false;
    }
    const Ref& composed = inputs.emplace_back(Ref{input.op, input.result, std::move(*view)});
    const auto known = edges_.find(input.op->number);
    const bool is_new =
        std::ranges::count(inputs, composed) == 1 &&
        (known == edges_.end() || std::ranges::count(known->second.refs, composed) == 0);
    words += composed.is_literal() ? words_of(composed) : 0;
    leaves += !composed.is_literal() && is_new ? 1 : 0;
  }
  if (!must && (leaves > max_operands_ || words > max_literal_words)) {
    return false;
  }
  --leaves_;
  for (const Ref& input : inputs) {
    add_edge(input);
  }
  joined_.emplace(ref.op->number, std::pair(ref.op, std::move(inputs)));
  return true;
}

std::string Expression::summary() const {
  std::string text;
  for (const auto& [number, step] : joined_) {
    text +=
        step.first->function == "Identity" ? "" : (text.empty() ? "" : " ") + step.first->function;
  }
  return text;
}

void Expression::describe(const std::vector<Ref>& sums, Values& attributes) const {
  std::vector<Ref> given = sums;
  std::ranges::copy_if(operands_, std::back_inserter(given),
                       [&](const Ref& operand) { return std::ranges::count(sums, operand) == 0; });
  Value::List steps;
  Value::List literals;
  const auto add_step = [&](std::string_view op, DType dtype, Value::Record fields) {
    fields.insert(fields.begin(),
                  {{"op", std::string(op)}, {"type", std::string(to_string(dtype))}});
    steps.emplace_back(std::move(fields));
    return given.size() + steps.size() - 1;
  };
  std::map<const Op*, std::size_t> computed;
  std::vector<std::size_t> rounded(given.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    const DType dtype = given[index].dtype();
    rounded[index] =
        index < sums.size() && graph::is_real(dtype) && dtype != DType::float32
            ? add_step("Cast", dtype, {{"in", std::vector{index}}, {"attrs", Value::Record()}})
            : index;
  }
  const auto value_of = [&](const Ref& ref) -> std::size_t {
    if (ref.is_literal()) {
      const std::size_t at = literals.size();
      append_literal(ref, literals);
      return add_step("Literal", ref.dtype(), {{"at", at}});
    }
    const auto found = computed.find(ref.op);
    return found != computed.end() ? found->second
                                   : rounded[std::ranges::find(given, ref) - given.begin()];
  };
  // A copy is no step, which keeps a lone one exact to the bit.
  for (const auto& [number, step] : joined_) {
    const auto& [op, inputs] = step;
    std::vector<std::size_t> values(inputs.size());
    std::ranges::transform(inputs, values.begin(), value_of);
    computed[op] =
        op->function == "Identity"
            ? values[0]
            : add_step(op->function, op->results[0].dtype,
                       {{"in", values},
                        {"attrs", Value::Record(op->attributes.begin(), op->attributes.end())}});
  }
  attributes.emplace("steps", steps);
  attributes.emplace("literals", literals);
}

}  // namespace wgk::compile
