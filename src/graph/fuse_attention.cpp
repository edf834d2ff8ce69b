#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "graph/fusions.hpp"
#include "graph/host.hpp"

namespace wgk::graph {
namespace {

// What the attention kernel can take.
constexpr std::int64_t max_depth = 256;
constexpr std::size_t max_batch_rank = 6;
constexpr std::size_t max_score_operands = 4;
constexpr std::size_t max_score_literals = 6;
constexpr int max_score_steps = 10;

/// The scores under a softmax along the last axis.
struct Softmax {
  Ref scores;
  bool zeroes_empty_rows = false;
  bool zeroes_spoiled_rows = false;
};

/// Skips the casts that lose no more than storing the weights as `stored` does.
Ref without_casts(Ref ref, DType stored) {
  for (const Op* cast = made_by(ref, "Cast");
       cast != nullptr && is_real(cast->inputs[0].dtype()) &&
       (ref.dtype() == stored || ref.dtype() == DType::float32);
       cast = made_by(ref, "Cast")) {
    ref = cast->inputs[0];
  }
  return ref;
}

/// Whether `test` marks the rows of `scores` that are all -inf.
bool marks_empty_rows(const Ref& test, const Ref& scores) {
  Shape rows = scores.shape();
  rows.back() = 1;
  const Op* peaks =
      test.op->function == "Equal" ? made_by(test.op->inputs[0], "ReduceMax") : nullptr;
  return peaks != nullptr && real_literal(test.op->inputs[1]) == -HUGE_VAL &&
         test.view == View::dense(rows).broadcast(scores.shape()) && peaks->inputs[0] == scores &&
         peaks->request.attributes.at("axes") == Value(Ints{std::ssize(rows) - 1});
}

std::optional<Softmax> softmax_of(const Ref& weights) {
  const Ref ref = without_casts(weights, weights.dtype());
  const Op* choice = made_by(ref, "Where");
  const Op* softmax = made_by(
      choice == nullptr ? ref : without_casts(choice->inputs[2], weights.dtype()), "Softmax");
  if (softmax == nullptr ||
      softmax->request.attributes.at("axis") != Value(softmax->inputs[0].rank() - 1) ||
      softmax->inputs[0].shape().back() != weights.shape().back()) {
    return std::nullopt;
  }
  Softmax found{uncopied(softmax->inputs[0])};
  if (choice != nullptr) {
    // PyTorch's exporters zero every NaN, and ONNX's Attention only a row that is all masked.
    const Op* test = made_by(choice->inputs[0], "IsNaN");
    found.zeroes_spoiled_rows = test != nullptr && test->inputs[0] == choice->inputs[2];
    found.zeroes_empty_rows = marks_empty_rows(choice->inputs[0], softmax->inputs[0]);
    if (real_literal(choice->inputs[1]) != 0 ||
        !(found.zeroes_spoiled_rows || found.zeroes_empty_rows)) {
      return std::nullopt;
    }
  }
  return found;
}

/// The maps between the product of queries and keys and the scores.
class ScorePath {
 public:
  ScorePath(const Ref& scores, Shape shape) : shape_(std::move(shape)) {
    leads_to_product(scores, 0);
  }

  [[nodiscard]] const Op* product() const { return fits() ? product_ : nullptr; }

  /// The same maps on `dots`, for the attention alone to read.
  Ref rebuilt(Builder& builder, const Ref& ref, const Ref& dots) {
    if (!is_on_path(ref)) {
      return builder.reshape(ref, shape_);
    }
    Ref& copy = copies_[ref.op];
    if (!copy && ref.op != product_) {
      Op step{.kind = Op::Kind::map,
              .results = {{ref.dtype(), shape_}},
              .function = ref.op->function,
              .attributes = ref.op->attributes};
      for (const Ref& input : ref.op->inputs) {
        step.inputs.push_back(rebuilt(builder, input, dots));
      }
      copy = builder.add(std::move(step));
    }
    return ref.op == product_ ? dots : copy;
  }

 private:
  [[nodiscard]] bool is_on_path(const Ref& ref) const {
    return copies_.contains(ref.op) && ref.is_whole();
  }

  bool leads_to_product(const Ref& ref, int steps) {
    if (is_on_path(ref) || !ref.is_whole() || steps > max_score_steps) {
      return is_on_path(ref);
    }
    const Shape& made = ref.base().shape;
    bool leads = false;
    if (ref.op->kind == Op::Kind::product && product_ == nullptr &&
        std::equal(made.end() - 2, made.end(), shape_.end() - 2)) {
      product_ = ref.op;
      leads = true;
    } else if (ref.op->kind == Op::Kind::map) {
      for (const Ref& input : ref.op->inputs) {
        leads = leads_to_product(input, steps + 1) || leads;
      }
    }
    if (leads) {
      copies_[ref.op];
    }
    return leads;
  }

  [[nodiscard]] bool fits() const {
    std::size_t operands = 0;
    std::size_t literals = 0;
    for (const auto& [op, copy] : copies_) {
      for (const Ref& input : op == product_ ? Refs() : op->inputs) {
        (input.is_literal() ? literals : operands) += is_on_path(input) ? 0 : 1;
      }
    }
    return copies_.size() <= max_score_steps && operands <= max_score_operands &&
           literals <= max_score_literals;
  }

  Shape shape_;
  const Op* product_ = nullptr;
  std::map<const Op*, Ref> copies_;
};

/// Queries or keys without a factor that the scores can take instead, which saves a dispatch.
Ref unscaled(Builder& builder, const Ref& ref, double& scale) {
  const bool divides = ref.op->function == "Div";
  for (std::size_t side = 0; side < (divides ? 1 : 2) && (divides || ref.op->function == "Mul");
       ++side) {
    const Ref& source = ref.op->inputs[side];
    const double factor =
        std::pow(real_literal(ref.op->inputs[1 - side]).value_or(0), divides ? -1 : 1);
    // A mild factor cannot be what keeps the product in range.
    if (factor >= 1.0 / max_depth && factor <= max_depth && !source.view.steps_backwards()) {
      scale *= factor;
      return builder.view(source, ref.view);
    }
  }
  return ref;
}

/// x @ weights + bias, with fixed weights. The bias may be absent.
struct Projection {
  Ref x;
  Ref weights;
  Ref bias;
};

std::optional<Projection> projection_of(const Op& op) {
  const Op* product = &op;
  Ref bias;
  if (op.function == "Add") {
    const std::size_t side = op.inputs[0].op->is_fixed ? 1 : 0;
    bias = op.inputs[1 - side];
    product = op.inputs[side].is_whole() && bias.op->is_fixed ? op.inputs[side].op : product;
  }
  if (product->kind != Op::Kind::product || product->results != op.results ||
      op.results[0].dtype != product->inputs[0].dtype()) {
    return std::nullopt;
  }
  const auto last = [](const Ref& ref, std::ptrdiff_t axes) {
    const View& all = ref.view;
    const View kept{{all.shape.end() - axes, all.shape.end()},
                    {all.strides.end() - axes, all.strides.end()},
                    all.offset};
    return kept.broadcast(all.shape) == all && ref.op->is_fixed && stays_fixed({ref}, 0)
               ? Ref{ref.op, ref.result, kept}
               : Ref();
  };
  const Projection found{product->inputs[0], last(product->inputs[1], 2),
                         bias ? last(bias, 1) : Ref()};
  return found.weights && (found.bias || !bias) ? std::optional(found) : std::nullopt;
}

/// Projections of one input become one product, with a batch axis in front.
void merge_projections(Builder& builder, Refs& refs) {
  std::vector<Ref*> merged;
  Refs weights;
  Refs biases;
  std::optional<Projection> first;
  for (Ref& ref : std::views::reverse(refs)) {
    const std::optional<Projection> found = projection_of(*ref.op);
    first = first ? first : found;
    if (found && found->x == first->x && found->weights.shape() == first->weights.shape() &&
        std::ranges::count(merged, ref.op, &Ref::op) == 0) {
      const Shape& shape = found->weights.shape();
      merged.push_back(&ref);
      weights.push_back(builder.reshape(found->weights, {1, shape[0], shape[1]}));
      biases.push_back(builder.reshape(
          found->bias
              ? found->bias
              : builder.constant(
                    from_reals({ref.dtype(), {shape[1]}}, std::vector<double>(shape[1])), true),
          {1, 1, shape[1]}));
    }
  }
  if (merged.size() < 2) {
    return;
  }
  const std::int64_t depth = first->x.shape().back();
  const Ref rows = builder.reshape(first->x, {first->x.view.count() / depth, depth});
  const Ref all = builder.map(
      "Add",
      {builder.product(rows, builder.concat(weights, 0), rows.dtype()), builder.concat(biases, 0)});
  for (std::size_t index = 0; index < merged.size(); ++index) {
    Ref& ref = *merged[index];
    ref = builder.view(builder.slice(all, 0, static_cast<std::int64_t>(index), 1), ref.view);
  }
}

}  // namespace

Ref fuse_attention(Builder& builder, const Ref& weights, const Ref& values) {
  const Shape& shape = weights.shape();
  const std::optional<Softmax> softmax = softmax_of(weights);
  if (!softmax || shape.size() > max_batch_rank + 2) {
    return {};
  }
  ScorePath path(softmax->scores, shape);
  const Op* product = path.product();
  if (product == nullptr || product->inputs[0].dtype() != values.dtype() ||
      std::max(product->inputs[0].shape().back(), values.shape().back()) > max_depth) {
    return {};
  }
  double scale = 1;
  Refs inputs;
  for (const Ref& side : {product->inputs[0], builder.transpose(product->inputs[1])}) {
    Shape batched(shape.begin(), shape.end() - 2);
    batched.insert(batched.end(), side.shape().end() - 2, side.shape().end());
    inputs.push_back(builder.reshape(unscaled(builder, side, scale), batched));
  }
  inputs.push_back(values);
  merge_projections(builder, inputs);

  Ref dots = builder.add({.kind = Op::Kind::dots, .results = {{DType::float32, shape}}});
  dots = scale == 1 ? dots : builder.map("Mul", {dots, builder.scalar(scale, DType::float32)});
  inputs.push_back(
      path.rebuilt(builder, softmax->scores, builder.cast(dots, product->results[0].dtype)));

  // The heads of one query lie together, as the next product will want them.
  const auto queries = std::ssize(shape) - 2;
  Shape stored = shape;
  stored.back() = values.shape().back();
  Ints order = counting(shape.size());
  if (queries > 1) {
    std::rotate(stored.begin() + 1, stored.begin() + queries, stored.end() - 1);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end() - 1);
  }
  const View placed = View::dense(stored).permuted(order);
  const Ref result = builder.add(
      {.kind = Op::Kind::attention,
       .inputs = std::move(inputs),
       .results = {{values.dtype(), stored}},
       .attributes = {{"zeroEmptyRows", softmax->zeroes_empty_rows},
                      {"zeroSpoiledRows", softmax->zeroes_spoiled_rows},
                      {"y", Value::Record{{"offset", 0}, {"strides", placed.strides}}}}});
  return builder.transpose(result, order);
}

}  // namespace wgk::graph
