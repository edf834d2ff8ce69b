// A call is cut between its lines, which are independent. Only where one line exceeds a binding is
// the operator spelt out.

#include <algorithm>
#include <cmath>

#include "compile/cut.hpp"
#include "compile/expression.hpp"
#include "graph/codes.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::compile {
namespace {

using graph::Builder;
using graph::Ints;
using graph::Refs;
using graph::Term;

// A reduction in two steps must leave much less for the second.
constexpr std::int64_t least_reduced_length = 16;

double number_of(const Value& value) {
  const auto* whole = std::get_if<std::int64_t>(&value.data());
  const auto* real = std::get_if<double>(&value.data());
  return whole != nullptr ? static_cast<double>(*whole) : real != nullptr ? *real : -1;
}

/// Its attributes, with their defaults, and its arguments.
Values settings_of(const Op& op) {
  Values settings = op.request.attributes;
  settings.insert(op.request.arguments.begin(), op.request.arguments.end());
  for (const package::Attribute& declared : op.package->manifest().attributes) {
    if (declared.default_value) {
      settings.emplace(declared.name, *declared.default_value);
    }
  }
  return settings;
}

std::int64_t axis_of(const Values& settings, const Ref& x) {
  const Ints axis = integers_in(settings.at("axis"));
  return static_cast<std::int64_t>(
      graph::checked_axis(axis.empty() ? INT64_MAX : axis[0], x.rank()));
}

/// The axes of the first input that a line runs along. Nothing for an operator without lines.
std::optional<Ints> line_axes(const Op& op, const Values& settings) {
  const std::string& name = op.function;
  const Ref& x = op.inputs[0];
  Ints axes;
  if (name.starts_with("Reduce")) {
    axes = integers_in(settings.at("axes"));
  } else if (name == "Resample") {
    axes = {1, 2};
  } else if (name == "Pad") {
    Ints pads = integers_in(settings.at("pads"));
    pads.resize(2 * x.rank());
    for (const std::int64_t axis : graph::counting(x.rank())) {
      if (pads[axis] != 0 || pads[x.rank() + axis] != 0) {
        axes.push_back(axis);
      }
    }
  } else if (name.ends_with("Normalization")) {
    axes = graph::counting(x.rank());
    axes.erase(axes.begin(), axes.begin() + axis_of(settings, x));
  } else if (name.ends_with("Softmax") || name.starts_with("Arg") || name.starts_with("Cum") ||
             name == "TopK" || name == "Standardise") {
    axes = {axis_of(settings, x)};
  } else {
    return std::nullopt;
  }
  return axes;
}

/// The op's results for other inputs, as they are stored.
Refs call_again(Builder& builder, const Op& op, const Refs& inputs, const Values& settings) {
  Builder::Wanted wanted;
  for (const package::Port& port : op.package->manifest().outputs) {
    wanted.emplace_back();
    if (op.request.outputs.contains(port.name)) {
      wanted.back().emplace();
    }
  }
  Refs results;
  for (const Ref& output : builder.call(op.package, inputs, settings, wanted)) {
    if (output) {
      results.push_back(output.op->kind == Op::Kind::map ? output.op->inputs[0] : output);
    }
  }
  return results;
}

Refs cut_between_lines(Builder& builder, const Op& op, const Values& settings, const Cut& cut) {
  std::vector<Refs> parts(op.results.size());
  for (const auto [first, length] : cut.pieces) {
    Refs inputs = op.inputs;
    // The other inputs broadcast against the first, but for a resampling's tables.
    for (Ref& input : std::span(inputs).first(op.function == "Resample" ? 1 : inputs.size())) {
      const std::size_t axis = cut.axis + input.rank() - op.inputs[0].rank();
      if (axis < input.rank() && input.shape()[axis] != 1) {
        input = builder.slice(input, axis, first, length);
      }
    }
    for (std::size_t result = 0; const Ref& part : call_again(builder, op, inputs, settings)) {
      parts[result++].push_back(part);
    }
  }
  Refs results;
  results.reserve(parts.size());
  for (const Refs& all : parts) {
    results.push_back(builder.join(all, cut.axis));
  }
  return results;
}

Term over_parts(Builder& builder, const Refs& parts, std::size_t axis, std::string_view function) {
  return Term(builder, builder.concat(parts, axis))
      .reduced(function, {static_cast<std::int64_t>(axis)});
}

Term high_word(const Term& x) {
  Builder& builder = x.builder();
  return {builder,
          builder.map("BitShift", {x, builder.integers({32}, {})}, {{"direction", "RIGHT"}})};
}

Term low_word(const Term& x) { return x("BitwiseAnd", double{UINT32_MAX}); }

// Low and high words are added apart, so that only the exact sum saturates.
Ref integer_sum(const Term& x, const Ints& axes, const Cut& cut, double divisor) {
  Builder& builder = x.builder();
  Refs lows;
  Refs highs;
  for (const auto [first, length] : cut.pieces) {
    const Term piece = x.sliced(cut.axis, first, length).to(DType::int64);
    lows.push_back(low_word(piece).reduced("ReduceSum", axes));
    highs.push_back(high_word(piece).reduced("ReduceSum", axes));
  }
  const Term low = over_parts(builder, lows, cut.axis, "ReduceSum");
  const Term high = over_parts(builder, highs, cut.axis, "ReduceSum") + high_word(low);
  const Term sum =
      (high * 0x1p32 + low_word(low))
          .where(high("LessOrEqual", double{INT32_MAX}), builder.integers({INT64_MAX}, {}))
          .where(high("GreaterOrEqual", double{INT32_MIN}), builder.integers({INT64_MIN}, {}));
  return x.dtype() == DType::int64
             ? sum
             : (sum / divisor)("Min", double{INT32_MAX})("Max", double{INT32_MIN});
}

/// Nothing where the results of pieces cannot give the promised one.
Refs long_reduction(const std::string& name, const Term& x, const Ints& axes, const Cut& cut) {
  Builder& builder = x.builder();
  const bool adds = name == "ReduceSum" || name == "ReduceMean" || name == "ReduceLogSum";
  double count = 1;
  for (const std::int64_t axis : axes) {
    count *= static_cast<double>(x.shape()[axis]);
  }
  if (!graph::is_real(x.dtype()) && adds && (name == "ReduceSum" || x.dtype() == DType::int32)) {
    return {integer_sum(x, axes, cut, name == "ReduceSum" ? 1 : count)};
  }
  if (name == "ReduceProd" || (!graph::is_real(x.dtype()) && (adds || name == "ReduceL2"))) {
    return {};
  }
  Refs totals;
  Refs shares;
  for (const auto [first, length] : cut.pieces) {
    const Term piece = x.sliced(cut.axis, first, length).widened();
    totals.push_back(piece.reduced(adds ? "ReduceSum" : name, axes));
    if (adds) {
      shares.push_back(piece.reduced("ReduceMean", axes) *
                       (static_cast<double>(length) / static_cast<double>(x.shape()[cut.axis])));
    }
  }
  const bool ends_in_sum = adds || name == "ReduceL1" || name == "ReduceSumSquare";
  const Term total = over_parts(builder, totals, cut.axis, ends_in_sum ? "ReduceSum" : name);
  if (!adds) {
    return {total};
  }
  // The sum of a piece may overflow, and its mean underflow.
  const Term mean = over_parts(builder, shares, cut.axis, "ReduceSum");
  const Term is_finite = total("Abs")("Less", HUGE_VAL);
  return {name == "ReduceSum"    ? total.where(is_finite, mean * count)
          : name == "ReduceMean" ? (total / count).where(is_finite, mean)
                                 : total("Log").where(is_finite, mean("Log") + std::log(count))};
}

// Each piece is searched behind the best so far, which settles ties and NaNs as one search does.
Refs long_search(Builder& builder, const Op& op, Values settings) {
  const Term x = Term(builder, op.inputs[0]).reshaped({op.inputs[0].view.count()});
  const std::int64_t k = element_count(op.results[0].shape);
  if (k > piece_elements(builder) / 2) {
    return {};
  }
  settings["axis"] = 0;
  Refs best;
  for (const auto [first, length] : cut_evenly(0, x.shape()[0], piece_elements(builder)).pieces) {
    const Term piece = x.sliced(0, first, length);
    const Term line(builder, best.empty() ? Ref(piece) : builder.concat({best[0], piece}, 0));
    const Term found =
        Term(builder, call_again(builder, op, {line}, settings).back()).to(DType::int64);
    const auto held = static_cast<double>(k);
    best = {line.gathered(found),
            best.empty() ? found
                         : Term(builder, best[1])
                               .gathered(found("Min", held - 1))
                               .where(found("Less", held), found + static_cast<double>(first - k))};
  }
  return op.results.size() == 1 ? Refs{best[1]} : best;
}

Refs long_softmax(const Term& x, const Ints& axes, bool is_log) {
  const Term lowered = x - x.reduced("ReduceMax", axes);
  const Term powers = lowered("Exp");
  const Term sum = powers.reduced("ReduceSum", axes);
  return {is_log ? lowered - sum("Log") : powers / sum};
}

// It works on quarters, whose differences cannot overflow.
Refs long_normalisation(Builder& builder, const Op& op, const Ints& axes, double epsilon) {
  const Term given(builder, op.inputs[0]);
  Term x = given.widened() * 0.25;
  Term mean = x;
  if (op.function != "RMSNormalization") {
    // Within the line's range, the mean of a constant line is exact.
    const Term rough = x.reduced("ReduceMean", axes)("Min", x.reduced("ReduceMax", axes))(
        "Max", x.reduced("ReduceMin", axes));
    const Term rest = (x - rough).reduced("ReduceMean", axes);
    x = x - rough - rest;
    mean = (rough + rest) * 4.0;
  }
  const Term spread =
      (x / std::sqrt(static_cast<double>(x.view.count()))).reduced("ReduceL2", axes).reshaped({1});
  const Term deviation = spread.padded({0, 1}, std::sqrt(epsilon) / 4).reduced("ReduceL2", {0});
  Term y = (x / deviation).to(given.dtype()).to(op.results[0].dtype);
  for (std::size_t input = 1; input < op.inputs.size(); ++input) {
    y = y(input == 1 ? "Mul" : "Add", op.inputs[input]);
  }
  Refs results{y};
  for (const std::string& port : std::span(op.ports).subspan(op.inputs.size() + 1)) {
    results.push_back(port == "mean" ? mean : deviation("Reciprocal") * 0.25);
  }
  return results;
}

// The two ends of the range give the scale and zero point that all of x would. NaN is passed over.
Refs long_quantisation(Builder& builder, const Op& op) {
  const Term x = Term(builder, op.inputs[0]).reshaped({op.inputs[0].view.count()});
  const Term numbers = x.where(x("Equal", x), 0.0);
  const Ref ends =
      builder.concat({numbers.reduced("ReduceMin", {0}), numbers.reduced("ReduceMax", {0})}, 0);
  const Refs made = builder.call(op.package, {ends}, {});
  return {graph::rounded_codes(x / made[1], made[2]), made[1], made[2]};
}

// Its axes are [outer, indices, rows, inner]. Each piece of the rows gives those that it has.
Ref cut_gather(Builder& builder, const Op& op, std::int64_t axis) {
  const Shape& shape = op.inputs[0].shape();
  const std::int64_t outer = element_count({shape.begin(), shape.begin() + axis});
  const std::int64_t inner = element_count({shape.begin() + axis + 1, shape.end()});
  const std::int64_t count = op.inputs[1].view.count();
  const Term data = Term(builder, op.inputs[0]).reshaped({outer, 1, shape[axis], inner});
  const Term indices = Term(builder, op.inputs[1]).reshaped({1, count, 1, 1});
  const Cut cut = cut_for(builder, {{View::dense({outer, count, 1, inner}), data.dtype()},
                                    {indices.view, indices.dtype()},
                                    {data.view, data.dtype()}});
  Refs parts;
  for (const auto [first, length] : cut.pieces) {
    const Term rows = cut.axis == 1 ? data : data.sliced(cut.axis, first, length);
    const Term given = cut.axis == 1 ? indices.sliced(1, first, length) : indices;
    const auto gathered = [&](const Term& places) {
      const std::int64_t taken = places.view.count();
      return rows.gathered(places.reshaped({taken}), 2)
          .reshaped({rows.shape()[0], taken, 1, rows.shape()[3]});
    };
    if (cut.axis != 2) {
      parts.push_back(gathered(given));
      continue;
    }
    // An index that is out of the table's range stays out of the piece's.
    const auto all = static_cast<double>(shape[axis]);
    const auto own = static_cast<double>(length);
    const Term place = given.where(given("GreaterOrEqual", 0.0), given + all);
    const Term is_legal = place("GreaterOrEqual", 0.0)("And", place("Less", all));
    const Term local = place - static_cast<double>(first);
    const Term found = gathered(local("Max", 0.0)("Min", own - 1).where(is_legal, own));
    parts = {parts.empty() ? found : found.where(local("GreaterOrEqual", 0.0), parts[0])};
  }
  return builder.join(parts, cut.axis);
}

// Where its parts lie end to end, it is cut without regard to them.
Ref cut_concat(Builder& builder, const Op& op, std::int64_t axis) {
  const auto& [dtype, shape] = op.results[0];
  const std::int64_t outer = element_count({shape.begin(), shape.begin() + axis});
  const Cut cut = cut_for(builder, {{View::dense({outer, element_count(shape) / outer}), dtype}});
  Refs parts;
  for (const auto [first, length] : cut.pieces) {
    Refs slices;
    for (std::int64_t start = 0; const Ref& input : op.inputs) {
      const std::int64_t width = input.view.count() / outer;
      const std::int64_t low = std::clamp<std::int64_t>(first - start, 0, width);
      const std::int64_t high = std::clamp<std::int64_t>(first + length - start, 0, width);
      const Term rows = Term(builder, input).reshaped({outer, width});
      slices.push_back(cut.axis == 0 ? rows.sliced(0, first, length)
                                     : rows.sliced(1, low, high - low));
      start += width;
    }
    parts.push_back(builder.concat(slices, 1));
  }
  return builder.join(parts, cut.axis);
}

}  // namespace

Refs cut_call(Builder& builder, const Op& op) {
  const std::string& name = op.function;
  if (op.inputs.empty() || op.inputs[0].view.count() == 0) {
    return {};
  }
  const Term x(builder, op.inputs[0]);
  Values settings = settings_of(op);
  if (name == "Gather" || name == "Concat") {
    const Ref all = (name == "Gather" ? cut_gather : cut_concat)(builder, op, axis_of(settings, x));
    return all ? Refs{all} : Refs();
  }
  if (name == "DynamicQuantizeLinear" && exceeds_binding(builder, {x.view, x.dtype()})) {
    return long_quantisation(builder, op);
  }
  const std::optional<Ints> axes = line_axes(op, settings);
  if (!axes) {
    return {};
  }
  Shape kept = x.shape();
  for (const std::int64_t axis : *axes) {
    kept[axis] = 1;
  }
  if (settings.contains("keepdims")) {
    settings["keepdims"] = 1;
  }
  std::vector<Reach> tensors;
  tensors.reserve(op.results.size() + 1);
  for (const auto& [dtype, shape] : op.results) {
    tensors.push_back({View::dense(shape.size() == x.rank() ? shape : kept), dtype});
  }
  tensors.push_back({x.view, x.dtype()});
  const Cut outermost = cut_for(builder, tensors);
  if (outermost.pieces.empty()) {
    return {};
  }
  const Cut between = cut_for(builder, tensors, *axes);
  // Columns must be copied to be cut apart, and a reduction can do without.
  if (name.starts_with("Reduce") && std::ranges::count(*axes, outermost.axis) != 0 &&
      (between.pieces.empty() || outermost.pieces[0].length >= least_reduced_length)) {
    if (Refs results = long_reduction(name, x, *axes, outermost); !results.empty()) {
      return results;
    }
  }
  if (!between.pieces.empty()) {
    return cut_between_lines(builder, op, settings, between);
  }
  if (name.starts_with("Arg") || name == "TopK") {
    return long_search(builder, op, settings);
  }
  if (name.ends_with("Softmax")) {
    return long_softmax(x.widened(), *axes, name == "LogSoftmax");
  }
  const double epsilon = settings.contains("epsilon") ? number_of(settings.at("epsilon")) : -1;
  return epsilon < 0 ? Refs() : long_normalisation(builder, op, *axes, epsilon);
}

}  // namespace wgk::compile
