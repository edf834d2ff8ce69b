// Operators whose shape depends on data. Each is two nodes: the first marks what is selected and
// counts it, and the second, once the host knows the count, gathers it.

#include <algorithm>
#include <numeric>
#include <tuple>

#include "graph/edit.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

/// The second node's inputs. The first node gives three, and the last is the operator's own first.
enum Selection : std::size_t { mark_count, mark_totals, mark_details, marked_data };

/// The running count of the marks keeps their shape.
Refs counted(const Term& marks, const Ref& details = {}) {
  Builder& builder = marks.builder();
  const std::int64_t count = marks.view.count();
  Ref totals = marks.to(DType::boolean).to(DType::int32).reshaped({count});
  Ref total = count == 0 ? builder.scalar(0, DType::int32) : Ref();
  if (is_small_and_known(totals)) {
    Ints sums = integers_of(totals);
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    totals = builder.integers(sums, {count}, DType::int32);
  } else if (totals.is_literal()) {
    const std::int64_t mark = integers_of(first_of(totals))[0];
    total = builder.integers({mark * count}, {});
    totals = (iota(builder, count, DType::int32) + 1.0) * totals;
  } else {
    totals = builder.call("CumSum", {totals}, {{"axis", 0}});
  }
  return {total ? total : builder.slice(totals, 0, count - 1, 1),
          builder.reshape(totals, marks.shape()),
          details ? details : builder.nothing(DType::int32)};
}

/// The flat places of the marks. Each of `more` lies at the end.
Term marked_places(NodeView& node, std::int64_t more = 0) {
  const std::int64_t count = node.number(mark_count) + more;
  const Term totals = node.term(mark_totals).reshaped({1, node[mark_totals].view.count()});
  std::ignore = node.other_attributes();
  if (count - more == totals.view.count()) {
    return iota(node.builder, count, DType::int32);
  }
  if (!is_small_and_known(totals)) {
    const Term wanted = iota(node.builder, count, DType::int32).reshaped({1, count});
    return call_own(node.builder, "Search", {totals, wanted}, {}).reshaped({count});
  }
  const Ints sums = integers_of(totals);
  Ints places = counting(count);
  for (std::int64_t& place : places) {
    place = std::ranges::upper_bound(sums, place) - sums.begin();
  }
  return {node.builder, node.builder.integers(places, {count}, DType::int32)};
}

/// [axes, places]
Term coordinates_of(const Term& places, const Shape& shape) {
  const Shape column{std::ssize(shape), 1};
  Ints strides = View::dense(shape).strides;
  std::ranges::replace(strides, 0, 1);
  Builder& builder = places.builder();
  return (places / builder.integers(strides, column, DType::int32))(
      "Mod", builder.integers(shape, column, DType::int32));
}

/// With no `axis`, the input is flattened.
std::pair<Term, std::size_t> along_axis(NodeView& node, std::size_t input) {
  const Term x = node.term(input);
  return node.node.attributes.contains("axis")
             ? std::pair(x, checked_axis(node.integer("axis"), x.rank()))
             : std::pair(x.reshaped({x.view.count()}), std::size_t{0});
}

Refs mark_non_zero(NodeView& node) { return counted(node.term(0)); }

// The second output is the mask again. A count of none or all tells the host each element of it.
Refs non_zero(NodeView& node) {
  Builder& builder = node.builder;
  const Shape& shape = node[marked_data].shape();
  const std::int64_t count = node.number(mark_count);
  const bool is_full = count == element_count(shape);
  Ref mask = node[marked_data];
  if (mask.dtype() == DType::boolean && (is_full || count == 0)) {
    mask = builder.broadcast(builder.scalar(is_full ? 1 : 0, DType::boolean), shape);
  }
  if (!is_full || count == 0 || count * std::ssize(shape) > max_host_coordinates) {
    return {coordinates_of(marked_places(node), shape).to(DType::int64), mask};
  }
  Ints coordinates;
  for (std::int64_t inner = count; const std::int64_t length : shape) {
    inner /= length;
    for (std::int64_t place = 0; place < count; ++place) {
      coordinates.push_back(place / inner % length);
    }
  }
  return {builder.integers(coordinates, {std::ssize(shape), count}), mask};
}

Refs mark_compressed(NodeView& node) {
  const auto [x, axis] = along_axis(node, 0);
  const Term condition = node.shaped(1, {-1});
  return counted(condition.sliced(0, 0, std::min(condition.shape()[0], x.shape()[axis])));
}

Refs compress(NodeView& node) {
  const auto [x, axis] = along_axis(node, marked_data);
  return {x.gathered(marked_places(node), axis)};
}

/// The values in order along the last axis, and their places. Equal ones keep their order.
std::pair<Term, Term> in_order(const Term& x, bool descends = false) {
  Builder& builder = x.builder();
  const Refs both = builder.call(builder.packages().get("ai.onnx", "TopK"), {x},
                                 {{"k", x.shape().back()}, {"largest", descends ? 1 : 0}});
  return {{builder, both[0]}, Term(builder, both[1]).to(DType::int32)};
}

/// Undoes a sort.
Term unsorted(const Term& values, const Ref& order) {
  return {values.builder(),
          values.builder().call("ScatterElements", {values, order, values}, {{"axis", -1}})};
}

// Marks the first of each run of equal slices, in sorted order. Each round ranks the slices by
// every key, and joins the ranks in pairs, until one key stands for the whole slice.
Refs mark_unique(NodeView& node) {
  node.integer("sorted", 1);
  const auto [x, axis] = along_axis(node, 0);
  const std::int64_t n = x.shape()[axis];
  Term keys = x.view.count() == 0 ? iota(node.builder, 1, DType::int32).broadcast({1, n})
                                  : x.moved(axis, 0).reshaped({n, x.view.count() / n}).moved(0, 1);
  if (n == 0) {
    return counted(keys);
  }
  keys = keys.dtype() == DType::boolean || keys.dtype() == DType::uint16 ? keys.to(DType::int32)
                                                                         : keys;
  while (true) {
    const auto [values, order] = in_order(keys);
    const Term earlier = values.sliced(1, 0, n - 1);
    const Term equal = earlier("Equal", values.sliced(1, 1, n - 1));
    // NaNs come last, and count as one value.
    const Term repeats = is_real(keys.dtype()) ? equal("Or", earlier("IsNaN")) : equal;
    const Term marks = repeats("Not").to(DType::int32).padded({0, 1, 0, 0}, 1.0);
    const std::int64_t pairs = (keys.shape()[0] + 1) / 2;
    if (keys.shape()[0] == 1) {
      return counted(marks, order);
    }
    const Term totals(node.builder, node.builder.call("CumSum", {marks}, {{"axis", 1}}));
    const Term ranks =
        unsorted(totals, order).padded({0, 0, keys.shape()[0] % 2, 0}, 0.0).to(DType::int64);
    keys = ranks.sliced(0, 0, pairs, 2) * static_cast<double>(n) + ranks.sliced(0, 1, pairs, 2);
  }
}

Refs unique(NodeView& node) {
  const auto [x, axis] = along_axis(node, marked_data);
  const std::int64_t count = node.number(mark_count);
  const Term bounds = marked_places(node, 1);
  const Term order = node.term(mark_details).reshaped({x.shape()[axis]});
  Term firsts = order.gathered(bounds.sliced(0, 0, count));
  Term inverse = unsorted(node.term(mark_totals).reshaped(order.shape()) - 1.0, order);
  Term counts = bounds.sliced(0, 1, count) - bounds.sliced(0, 0, count);
  if (node.integer("sorted", 1) == 0) {
    const auto [places, sources] = in_order(firsts);
    firsts = places;
    inverse = unsorted(iota(node.builder, count, DType::int32), sources).gathered(inverse);
    counts = counts.gathered(sources);
  }
  return {x.gathered(firsts, axis), firsts.to(DType::int64), inverse.to(DType::int64),
          counts.to(DType::int64)};
}

Refs mark_kept_boxes(NodeView& node) {
  const Term boxes = node.shaped(0, {-1, -1, 4}).widened();
  const std::int64_t count = boxes.shape()[1];
  const auto [scores, order] = in_order(node.shaped(1, {boxes.shape()[0], -1, count}), true);
  const Values settings{
      {"centred", node.integer("center_point_box", 0)},
      {"limit", std::clamp<std::int64_t>(node.has(2) ? node.number(2) : 0, 0, count)}};
  const Term chosen = call_own(
      node.builder, "Suppress",
      {boxes, node.has(4) ? order.where(scores("Greater", node.term(4).reshaped({})), -1.0) : order,
       node.has(3) ? Ref(node.term(3).widened().reshaped({}))
                   : node.builder.scalar(0, DType::float32)},
      settings);
  return counted(chosen + 1.0, chosen);
}

Refs non_max_suppression(NodeView& node) {
  const Term places = marked_places(node);
  const Term chosen = node.term(mark_details);
  const Term boxes = chosen.reshaped({chosen.view.count()}).gathered(places);
  const Term is_line = iota(node.builder, 3, DType::int32)("Less", 2.0);
  return {coordinates_of(places, chosen.shape())
              .moved(0, 1)
              .where(is_line, boxes.reshaped({boxes.view.count(), 1}))
              .to(DType::int64)};
}

}  // namespace

void split_selections(Graph& graph) {
  std::set<std::size_t> targets;
  for (const Node& node : graph.nodes) {
    targets.insert(node.target);
  }
  // Exporters write a NonZero for each use of a mask, and each would cost a read-back.
  std::map<ValueId, ValueId> places_by_mask;
  std::map<ValueId, ValueId> opposites;
  Editor edit(graph);
  edit.rewrite([&](Node node, std::size_t index) {
    if (node.kind != Node::Kind::compute || targets.contains(index)) {
      places_by_mask.clear();
      opposites.clear();
    }
    if (qualified_name(node) == "Not" && node.outputs.size() == 1) {
      opposites.emplace(node.outputs[0], input_of(node, 0));
      opposites.emplace(input_of(node, 0), node.outputs[0]);
    }
    if (qualified_name(node) == "NonZero" && node.outputs.size() == 1 &&
        node.outputs[0] != absent) {
      const auto [earlier, is_new] = places_by_mask.emplace(input_of(node, 0), node.outputs[0]);
      if (!is_new) {
        node.op = "Identity";
        node.inputs = {earlier->second};
      }
    }
    const ValueId data = input_of(node, 0);
    const bool settles = qualified_name(node) == "NonZero" && node.outputs.size() == 1;
    const bool reads_data = node.op == "Compress" || node.op == "Unique" || node.op == "NonZero";
    if (node.domain == "ai.onnx" && (reads_data || node.op == "NonMaxSuppression")) {
      Node marking = node;
      marking.domain = own_domain;
      marking.outputs = {edit.value("count"), edit.value(node.name), edit.value(node.name)};
      node.inputs = marking.outputs;
      node.inputs.push_back(reads_data ? data : absent);
      graph.nodes.push_back(std::move(marking));
    }
    // The mask and its opposite are given again, with the elements that they had.
    if (settles) {
      node.outputs.push_back(data);
    }
    graph.nodes.push_back(std::move(node));
    if (settles && opposites.contains(data)) {
      edit("Not", {data}, {}, opposites[data]);
    }
  });
}

Rules selection_rules() {
  return {{"Compress", compress},
          {"NonMaxSuppression", non_max_suppression},
          {"NonZero", non_zero},
          {"Unique", unique},
          {"wgk.decoder.Compress", mark_compressed},
          {"wgk.decoder.NonMaxSuppression", mark_kept_boxes},
          {"wgk.decoder.NonZero", mark_non_zero},
          {"wgk.decoder.Unique", mark_unique}};
}

}  // namespace wgk::graph
