// Einsum, as products of two operands at a time.

#include <algorithm>
#include <array>
#include <tuple>

#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

constexpr std::size_t max_einsum_operands = 32;
// An ellipsis's axes get labels that count down to this one, which sorts before every letter.
constexpr char last_ellipsis_label = '@';
constexpr std::size_t max_ellipsis_axes = 16;

/// A tensor with a letter for each axis.
struct Labelled {
  Term term;
  std::string labels;
};

using LabelLengths = std::array<std::int64_t, 128>;

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

/// Those that `others` has, or else those that it lacks.
std::string labels_among(std::string labels, std::string_view others, bool is_among = true) {
  std::erase_if(labels, [&](char label) { return has_label(others, label) != is_among; });
  return labels;
}

Shape shape_for(std::string_view labels, const LabelLengths& lengths) {
  Shape shape;
  for (const char label : labels) {
    shape.push_back(lengths.at(label));
  }
  return shape;
}

/// With its ellipsis, if it has one, spelt out as so many axes.
std::string spelt_out(std::string term, std::size_t ellipsis_axes) {
  const std::size_t dots = term.find("...");
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const bool has_dots = dots != std::string::npos;
  if (!std::ranges::all_of(has_dots ? term.erase(dots, 3) : term, is_letter) ||
      (has_dots && ellipsis_axes > max_ellipsis_axes)) {
    fail(ErrorCode::invalid_argument, "the term {:.40?} is malformed, or does not suit its operand",
         term);
  }
  for (std::size_t axis = 0; has_dots && axis < ellipsis_axes; ++axis) {
    term.insert(dots, 1, static_cast<char>(last_ellipsis_label - axis));
  }
  return term;
}

/// A view with these axes, each at its full length. A repeated label gives a diagonal.
Term arranged(const Labelled& x, std::string_view labels, const LabelLengths& lengths) {
  Term result = x.term;
  result.view.shape = shape_for(labels, lengths);
  result.view.strides.assign(labels.size(), 0);
  for (std::size_t axis = 0; axis < x.labels.size(); ++axis) {
    result.view.strides[labels.find(x.labels[axis])] += x.term.view.strides[axis];
  }
  return result;
}

/// Sums over the axes that are not needed.
void sum_others(Labelled& x, std::string_view needed, const LabelLengths& lengths) {
  const std::string kept = labels_among(x.labels, needed);
  if (kept != x.labels) {
    const std::string summed = labels_among(x.labels, needed, false);
    const Shape shape = shape_for(kept, lengths);
    x = {arranged(x, kept + summed, lengths)
             .reshaped({element_count(shape), element_count(shape_for(summed, lengths))})
             .reduced("ReduceSum", {1})
             .reshaped(shape),
         kept};
  }
}

Labelled contracted(Labelled a, Labelled b, const std::string& needed,
                    const LabelLengths& lengths) {
  sum_others(a, needed + b.labels, lengths);
  sum_others(b, needed + a.labels, lengths);
  const std::string shared = labels_among(a.labels, b.labels);
  const std::string batch = labels_among(shared, needed);
  const std::string summed = labels_among(shared, needed, false);
  const std::string rows = labels_among(a.labels, shared, false);
  const std::string columns = labels_among(b.labels, shared, false);
  const std::string labels = batch + rows + columns;
  if (summed.empty()) {
    return {arranged(a, labels, lengths) * arranged(b, labels, lengths), labels};
  }
  const PackagePtr package = a.term.builder().packages().get("wgk", "StridedMatMul");
  check_type(package->manifest(), package->manifest().inputs.front(), a.term.dtype());
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    Shape shape = shape_for(batch, lengths);
    shape.push_back(element_count(shape_for(down, lengths)));
    shape.push_back(element_count(shape_for(across, lengths)));
    return arranged(x, batch + down + across, lengths).reshaped(shape);
  };
  return {matrices(a, rows, summed)
              .times(matrices(b, summed, columns))
              .reshaped(shape_for(labels, lengths)),
          labels};
}

/// Contracts the two operands that give the smallest result.
void contract_cheapest(std::vector<Labelled>& operands, const std::string& output,
                       const LabelLengths& lengths) {
  struct Choice {
    double size;
    std::size_t first, second;
    std::string needed;
  };
  std::optional<Choice> best;
  for (std::size_t second = 1; second < operands.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      Choice choice{1, first, second, output};
      for (std::size_t other = 0; other < operands.size(); ++other) {
        choice.needed += other == first || other == second ? "" : operands[other].labels;
      }
      const std::string& own = operands[first].labels;
      for (const char label : own + labels_among(operands[second].labels, own, false)) {
        choice.size *= has_label(choice.needed, label) ? static_cast<double>(lengths.at(label)) : 1;
      }
      best = best && best->size <= choice.size ? best : choice;
    }
  }
  const Choice& chosen = best.value();
  operands[chosen.first] =
      contracted(operands[chosen.first], operands[chosen.second], chosen.needed, lengths);
  operands.erase(operands.begin() + static_cast<std::ptrdiff_t>(chosen.second));
}

Refs einsum(NodeView& node) {
  std::string equation = node.text("equation", "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string terms = equation.substr(0, arrow) + ',';
  if (std::ranges::count(terms, ',') != std::ssize(node.inputs) ||
      node.inputs.size() > max_einsum_operands) {
    fail(ErrorCode::invalid_argument, "{:.100?} must have a term for each of up to {} operands",
         equation, max_einsum_operands);
  }
  LabelLengths lengths;
  lengths.fill(1);
  std::vector<Labelled> operands;
  std::string all;
  std::size_t ellipsis_axes = 0;
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    const std::string term = terms.substr(0, terms.find(','));
    terms.erase(0, term.size() + 1);
    // Only one product can keep its sums in float32 by itself.
    const Term x = node.inputs.size() > 2 ? node.term(input).widened() : node.term(input);
    const std::size_t unnamed = x.rank() - spelt_out(term, 0).size();
    const std::string labels = spelt_out(term, unnamed);
    std::ignore = node.shaped(input, Shape(labels.size(), -1));
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      std::int64_t& length = lengths.at(labels[axis]);
      length = broadcast_shapes({length}, {x.shape()[axis]})[0];
    }
    operands.push_back({x, labels});
    all += labels;
  }
  std::string output =
      spelt_out(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), ellipsis_axes);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    output.append(std::ranges::count(all, label) == 1 ? 1 : 0, label);
  }
  for (const char label : output) {
    if (!has_label(all, label) || std::ranges::count(output, label) > 1) {
      fail(ErrorCode::invalid_argument, "the result of {:.100?} has a new or repeated label",
           equation);
    }
  }
  for (Labelled& x : operands) {
    std::string distinct;
    for (const char label : x.labels) {
      distinct.append(has_label(distinct, label) ? 0 : 1, label);
    }
    x = {arranged(x, distinct, lengths), distinct};
  }
  while (operands.size() > 1) {
    contract_cheapest(operands, output, lengths);
  }
  sum_others(operands[0], output, lengths);
  return {arranged(operands[0], output, lengths).to(node[0].dtype())};
}

}  // namespace

Rules einsum_rules() { return {{"Einsum", einsum}}; }

}  // namespace wgk::graph
