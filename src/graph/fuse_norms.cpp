#include <algorithm>

#include "graph/fusions.hpp"
#include "graph/host.hpp"
#include "graph/term.hpp"

namespace wgk::graph {
namespace {

constexpr std::string_view layer_norm = "LayerNormalization";
constexpr std::string_view rms_norm = "RMSNormalization";

/// A mean over the axes from `axis` to before `end`.
struct Mean {
  Ref of;
  std::size_t axis;
  std::size_t end;

  /// Whether `repeated` gives each element of `of` the value of its own row.
  [[nodiscard]] bool lines_up(const Ref& repeated) const {
    Shape rows = of.shape();
    std::fill_n(&rows[axis], end - axis, 1);
    return repeated.view == View::dense(rows).broadcast(of.shape());
  }
};

std::optional<Mean> mean_of(const Ref& ref) {
  const Op* mean = made_by(ref, "ReduceMean");
  if (mean == nullptr) {
    return std::nullopt;
  }
  // The rule for reductions sorts the axes, and leaves none negative or implied.
  const auto& axes = std::get<Value::List>(mean->request.attributes.at("axes").data());
  if (axes.empty()) {
    return std::nullopt;
  }
  const auto axis = static_cast<std::size_t>(std::get<std::int64_t>(axes.front().data()));
  return axes.back() == Value(axis + axes.size() - 1)
             ? std::optional(Mean{uncopied(mean->inputs[0]), axis, axis + axes.size()})
             : std::nullopt;
}

/// The v of which `ref` is the square root or, if `inverted`, the inverse of that.
Ref radicand(const Ref& ref, bool inverted) {
  if (const Op* power = made_by(ref, "Pow");
      power != nullptr && real_literal(power->inputs[1]) == (inverted ? -0.5 : 0.5)) {
    return power->inputs[0];
  }
  if (const Op* root = made_by(ref, "Sqrt"); root != nullptr && !inverted) {
    return root->inputs[0];
  }
  if (const Op* inverse = made_by(ref, "Reciprocal")) {
    return inverted ? radicand(inverse->inputs[0], false) : Ref();
  }
  const Op* quotient = made_by(ref, "Div");
  return quotient != nullptr && inverted && real_literal(quotient->inputs[0]) == 1
             ? radicand(quotient->inputs[1], false)
             : Ref();
}

/// x / sqrt(mean(x * x) + epsilon), where x may be centred.
Ref normalisation(Builder& builder, const Ref& x, const Ref& factor, bool inverted) {
  const Op* sum = made_by(radicand(unbroadcast(factor), inverted), "Add");
  if (sum == nullptr) {
    return {};
  }
  const std::size_t first = sum->inputs[0].is_literal() ? 1 : 0;
  const std::optional<Mean> variance = mean_of(sum->inputs[first]);
  const double epsilon = real_literal(sum->inputs[1 - first]).value_or(0);
  const Op* square = variance ? made_by(variance->of, "Mul") : nullptr;
  if (square == nullptr || !(epsilon > 0) || square->inputs != Refs{x, x} ||
      !variance->lines_up(factor)) {
    return {};
  }
  const Values settings{{"axis", variance->axis}, {"epsilon", epsilon}};
  const bool is_trailing = variance->end == x.rank();
  const Ref one = builder.reshape(builder.scalar(1, x.dtype()), {1});
  if (const Op* centred = made_by(x, "Sub");
      centred != nullptr && centred->results[0].shape == x.shape()) {
    const std::optional<Mean> mean = mean_of(unbroadcast(centred->inputs[1]));
    if (mean && mean->of == centred->inputs[0] && mean->axis == variance->axis &&
        mean->end == variance->end && mean->lines_up(centred->inputs[1])) {
      Ints axes = counting(mean->end);
      axes.erase(axes.begin(), axes.begin() + static_cast<std::ptrdiff_t>(mean->axis));
      return is_trailing ? builder.call(layer_norm, {mean->of, one}, settings)
                         : Term(builder, mean->of).standardised(axes, epsilon);
    }
  }
  return is_trailing ? builder.call(rms_norm, {x, one}, settings) : Ref();
}

/// A normalisation that takes `weight` as its scale, or else as its bias.
Ref with_weight(Builder& builder, const Ref& normalised, const Ref& weight, bool is_scale) {
  const Op* norm = made_by(normalised, layer_norm);
  norm = norm == nullptr && is_scale ? made_by(normalised, rms_norm) : norm;
  if (norm == nullptr || !weight.op->is_fixed || norm->inputs.size() != 2 ||
      norm->results.size() != 1 || norm->results[0].shape != normalised.shape() ||
      norm->inputs[0].dtype() != weight.dtype() ||
      (is_scale && real_literal(norm->inputs[1]) != 1)) {
    return {};
  }
  Refs inputs{norm->inputs[0], unbroadcast(weight)};
  if (!is_scale) {
    inputs.insert(inputs.begin() + 1, norm->inputs[1]);
  }
  return builder.call(norm->function, inputs, norm->request.attributes);
}

}  // namespace

std::optional<double> real_literal(const Ref& ref) {
  return ref.is_literal() && is_real(ref.dtype()) ? std::optional(reals_of(first_of(ref))[0])
                                                  : std::nullopt;
}

Ref uncopied(const Ref& ref) {
  const Op* copy = made_by(ref, "Identity");
  return copy != nullptr && copy->results[0].shape == ref.shape() ? copy->inputs[0] : ref;
}

Ref fuse_map(Builder& builder, std::string_view function, const Refs& inputs) {
  if (inputs.size() != 2 || !is_real(inputs[0].dtype())) {
    return {};
  }
  if (function == "Pow" && inputs[1].is_literal() && reals_of(first_of(inputs[1]))[0] == 2) {
    return builder.map("Mul", {inputs[0], inputs[0]});
  }
  if (function == "Div") {
    return normalisation(builder, inputs[0], inputs[1], false);
  }
  Ref fused;
  for (std::size_t first = 0; first < 2 && !fused && (function == "Mul" || function == "Add");
       ++first) {
    fused = with_weight(builder, inputs[first], inputs[1 - first], function == "Mul");
    fused = fused || function == "Add"
                ? fused
                : normalisation(builder, inputs[first], inputs[1 - first], true);
  }
  return fused;
}

}  // namespace wgk::graph
