// A tensor stays whole in its buffer. An op reads it through windows, and writes it as a join.

#include "compile/split.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "compile/cut.hpp"
#include "compile/expression.hpp"
#include "compile/schedule.hpp"
#include "core/fail.hpp"
#include "graph/host.hpp"

namespace wgk::compile {
namespace {

using graph::Builder;
using graph::Ints;
using graph::Refs;

// So many elements of any type end where a binding may begin.
constexpr std::int64_t aligned_elements = graph::binding_alignment / 2;
constexpr std::int64_t max_pieces = 4096;
constexpr int max_rounds = 64;
constexpr std::size_t max_added_ops = 1 << 15;

[[noreturn]] void refuse_pieces() {
  fail(ErrorCode::limit_exceeded,
       "a tensor is too many times the device's maxStorageBufferBindingSize to be split");
}

Reach reach_of(const Ref& ref) { return {ref.view, ref.dtype()}; }

/// The axes, from the longest stride to the shortest.
Ints by_stride(const Ints& strides) {
  Ints order;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    auto place = order.begin();
    while (place != order.end() && std::abs(strides[*place]) >= std::abs(strides[axis])) {
      ++place;
    }
    order.insert(place, static_cast<std::int64_t>(axis));
  }
  return order;
}

/// Elements that lie too far apart for one binding, brought together in the order that they lie in.
Ref compacted(Builder& builder, Ref x) {
  const Shape shape = x.shape();
  const Ints order = by_stride(x.view.strides);
  x = builder.transpose(unbroadcast(x), order);
  const auto [low, high] = x.view.sliced(0, 0, 1).span();
  const std::int64_t most = (piece_elements(builder) - high + low) / std::abs(x.view.strides[0]);
  Refs parts;
  for (const auto [first, length] : cut_evenly(0, x.shape()[0], most).pieces) {
    parts.push_back(builder.own(builder.slice(x, 0, first, length)));
  }
  return builder.broadcast(builder.restored(builder.join(parts, 0), order), shape);
}

/// The same elements in a result that fits a binding, if they are few enough.
Ref within_binding(Builder& builder, Ref x, bool& is_settled) {
  const std::int64_t count = element_count(x.base().shape);
  if (x.op->is_score || !exceeds_binding(builder, {View::dense({count}), x.dtype()})) {
    return x;
  }
  auto [low, high] = x.view.span();
  // A join that is read only part by part is never stored.
  for (std::int64_t first = 0;
       const Ref& part : x.op->kind == Op::Kind::join ? x.op->inputs : std::span<const Ref>()) {
    if (low >= first && high <= first + part.view.count()) {
      x.view.offset -= first;
      return within_binding(builder, {part.op, part.result, x.view}, is_settled);
    }
    first += part.view.count();
  }
  const auto unit = graph::binding_alignment / static_cast<std::int64_t>(gpu_bytes(x.dtype()));
  low = low / unit * unit;
  high = std::min((high + unit - 1) / unit * unit, count);
  const Ref window{x.op, x.result, View::dense({count}).sliced(0, low, high - low)};
  if (!exceeds_binding(builder, reach_of(window))) {
    x.view.offset -= low;
    const Op op{
        .kind = Op::Kind::window, .inputs = {window}, .results = {{x.dtype(), window.shape()}}};
    return {builder.add(op).op, 0, x.view};
  }
  if (exceeds_binding(builder, reach_of(x))) {
    return x;
  }
  is_settled = false;
  return compacted(builder, x);
}

/// A member of a record that has it.
Value& field(Value::Record& record, std::string_view name) {
  return std::ranges::find(record, name, &Value::Record::value_type::first)->second;
}

/// A convolution repeats its image's offset in an attribute.
void replace_input(Op& op, std::size_t input, const Ref& ref) {
  op.inputs[input] = ref;
  if (op.kind == Op::Kind::leading && op.attributes.contains(op.ports[input])) {
    Value& view = op.attributes.at(op.ports[input]);
    Value::Record fields = std::get<Value::Record>(view.data());
    field(fields, "offset") = ref.view.offset;
    view = fields;
  }
}

/// A piece of a map, and of the scores that lead to it.
Ref map_piece(Builder& builder, Op op, std::size_t axis, Cut::Piece piece,
              std::map<const Op*, Ref>& scores) {
  op.results[0].shape[axis] = piece.length;
  for (Ref& input : op.inputs) {
    if (input.op->is_score && !scores.contains(input.op)) {
      scores[input.op] = map_piece(builder, *input.op, axis, piece, scores);
    }
    input = input.op->is_score ? scores[input.op]
                               : builder.slice(input, axis, piece.first, piece.length);
  }
  return builder.add(std::move(op));
}

/// What a map reads, through the scores that lead to it.
void add_operands(const Op& op, std::vector<Reach>& tensors) {
  for (const Ref& input : op.inputs) {
    if (input.op->is_score) {
      add_operands(*input.op, tensors);
    } else {
      tensors.push_back(reach_of(input));
    }
  }
}

Ref cut_map(Builder& builder, const Op& op) {
  std::vector<Reach> tensors{{View::dense(op.results[0].shape), op.results[0].dtype}};
  add_operands(op, tensors);
  const Cut cut = cut_for(builder, tensors);
  Refs parts;
  for (const Cut::Piece piece : cut.pieces) {
    std::map<const Op*, Ref> none;
    parts.push_back(map_piece(builder, op, cut.axis, piece, none));
  }
  return builder.join(parts, cut.axis);
}

// By batch or by queries. Each piece is made in the order of the scores.
Ref cut_attention(Builder& builder, const Op& op) {
  Shape shape = op.inputs[3].shape();
  const std::size_t queries = shape.size() - 2;
  shape.back() = op.results[0].shape.back();
  std::vector<Reach> tensors{{View::dense(shape), op.results[0].dtype}};
  add_operands(op, tensors);
  for (const std::size_t keys : {2, 3}) {
    View& view = tensors[keys].view;
    view.shape.back() *= std::exchange(view.shape[queries], 1);
    view.strides[queries] = 0;
    view.strides.back() = 1;
  }
  const Cut cut = cut_for(builder, tensors, {std::ssize(shape) - 1});
  Refs parts;
  for (const Cut::Piece piece : cut.pieces) {
    Op part = op;
    for (std::size_t input = 0; input < (cut.axis == queries ? 1 : 3); ++input) {
      part.inputs[input] = builder.slice(op.inputs[input], cut.axis, piece.first, piece.length);
    }
    std::map<const Op*, Ref> scores;
    part.inputs[3] = map_piece(builder, *op.inputs[3].op, cut.axis, piece, scores);
    shape[cut.axis] = piece.length;
    part.results[0].shape = shape;
    part.attributes["y"] = view_value(View::dense(shape));
    parts.push_back(builder.add(std::move(part)));
  }
  const Ints strides =
      integers_in(std::get<Value::Record>(op.attributes.at("y").data()).back().second);
  return parts.empty() ? Ref()
                       : builder.transpose(builder.join(parts, cut.axis), by_stride(strides));
}

// Its axes are [batch..., m, k, n]. The pieces of k are added up.
Ref cut_product(Builder& builder, const Op& op) {
  const auto& [dtype, shape] = op.results[0];
  const std::size_t m = shape.size() - 2;
  std::vector<Reach> tensors{{View::dense(shape), dtype}};
  add_operands(op, tensors);
  for (std::size_t index = 0; const std::size_t lacking : {m + 1, m + 2, m}) {
    View& view = tensors[index++].view;
    view.shape.insert(view.shape.begin() + static_cast<std::ptrdiff_t>(lacking), 1);
    view.strides.insert(view.strides.begin() + static_cast<std::ptrdiff_t>(lacking), 0);
  }
  const Cut cut = cut_for(builder, tensors);
  const std::size_t axis = cut.axis;
  Refs parts;
  for (const auto [first, length] : cut.pieces) {
    Op part = op;
    if (axis != m + 2) {
      part.inputs[0] = builder.slice(op.inputs[0], axis, first, length);
    }
    if (axis != m) {
      part.inputs[1] = builder.slice(op.inputs[1], axis > m ? axis - 1 : axis, first, length);
    }
    if (axis != m + 1) {
      part.results[0].shape[std::min(axis, m + 1)] = length;
    } else if (graph::is_real(op.inputs[0].dtype())) {
      part.results[0].dtype = DType::float32;
    }
    parts.push_back(builder.add(std::move(part)));
    if (axis == m + 1 && parts.size() == 2) {
      parts = {builder.map("Add", parts)};
    }
  }
  const Ref all = builder.join(parts, std::min(axis, m + 1));
  return all ? builder.cast(all, dtype) : all;
}

// One image, by bands of rows that overlap as the windows do.
Ref cut_image(Builder& builder, const Op& op) {
  Value::Record window = std::get<Value::Record>(op.attributes.at("window").data());
  std::size_t axis = 0;
  const auto of_rows = [&](std::string_view name) {
    return integers_in(field(window, name))[axis];
  };
  while (of_rows("lengths") == 1 && of_rows("places") == 1 &&
         axis + 1 < integers_in(field(window, "places")).size()) {
    ++axis;
  }
  const std::int64_t height = of_rows("lengths");
  const std::int64_t places = of_rows("places");
  const std::int64_t stride = of_rows("strides");
  const std::int64_t before = of_rows("before");
  const std::int64_t after = std::max<std::int64_t>(of_rows("after"), 0);
  const std::int64_t reach = (of_rows("taps") - 1) * of_rows("dilations") + 1;
  const auto& [dtype, shape] = op.results[0];
  const Ref rows = builder.reshape(op.inputs[0], {height, op.inputs[0].view.count() / height});
  if (places == 1 || !(exceeds_binding(builder, reach_of(rows)) ||
                       exceeds_binding(builder, {View::dense(shape), dtype}))) {
    return {};
  }
  const std::int64_t widest = std::max(rows.view.count(), element_count(shape)) / places;
  Refs parts;
  for (const auto [first, length] :
       cut_evenly(0, places, std::min(piece_elements(builder) / widest, places - 1)).pieces) {
    const std::int64_t start = first * stride - before;
    const std::int64_t end = start + (length - 1) * stride + reach;
    // A band that lies in the padding still binds a row.
    const std::int64_t low = std::clamp<std::int64_t>(start, 0, height - 1);
    const std::int64_t high = std::clamp(end, low + 1, height);
    for (const auto& [name, number] : {std::pair("lengths", high - low),
                                       {"places", length},
                                       {"before", low - start},
                                       {"after", std::clamp(end - high, {}, after)}}) {
      Ints numbers = integers_in(field(window, name));
      numbers[axis] = number;
      field(window, name) = numbers;
    }
    Op part = op;
    const Ref band = builder.dense(builder.slice(rows, 0, low, high - low));
    replace_input(part, 0, builder.reshape(band, {1, band.view.count()}));
    part.attributes["window"] = window;
    part.attributes["m"] = part.results[0].shape[0] = shape[0] / places * length;
    parts.push_back(builder.add(std::move(part)));
  }
  return builder.join(parts, 0);
}

// A linear op by its rows, or a convolution by its images.
Ref cut_batch(Builder& builder, const Op& op) {
  const Ref& x = op.inputs[0];
  const auto& [dtype, shape] = op.results[0];
  const bool is_linear = op.kind == Op::Kind::linear;
  const std::int64_t batch = is_linear ? x.view.count() / x.shape().back() : x.shape()[0];
  const Ref rows = builder.reshape(x, {batch, x.view.count() / batch});
  const std::int64_t width = element_count(shape) / batch;
  const Cut cut = cut_for(builder, {{View::dense({batch, width}), dtype}, reach_of(rows)}, {1});
  Refs parts;
  for (const auto [first, length] : cut.pieces) {
    Op part = op;
    replace_input(part, 0, builder.dense(builder.slice(rows, 0, first, length)));
    if (is_linear) {
      part.results[0].shape = {length, width};
    } else {
      part.attributes["m"] = part.results[0].shape[0] = shape[0] / batch * length;
    }
    parts.push_back(builder.add(std::move(part)));
  }
  return builder.join(parts, 0);
}

Refs cut_op(Builder& builder, const Op& op) {
  Ref all;
  if (op.is_score || element_count(op.results[0].shape) == 0) {
    return {};
  }
  if (op.kind == Op::Kind::call) {
    return cut_call(builder, op);
  }
  if (op.kind == Op::Kind::map) {
    all = cut_map(builder, op);
  } else if (op.kind == Op::Kind::product) {
    all = cut_product(builder, op);
  } else if (op.kind == Op::Kind::attention) {
    all = cut_attention(builder, op);
  } else if (op.kind == Op::Kind::linear || op.function == "StridedConv") {
    const bool is_one_image = op.kind != Op::Kind::linear && op.inputs[0].shape()[0] == 1;
    all = is_one_image ? cut_image(builder, op) : cut_batch(builder, op);
  }
  return all ? Refs{all} : Refs();
}

/// Copies the ops that the outputs need, and cuts each that is too large once.
graph::Part cut_once(const graph::Part& part, std::uint64_t binding_bytes, std::size_t max_ops,
                     bool& is_settled) {
  graph::Part next{std::make_unique<Builder>(part.builder->packages(), false, binding_bytes),
                   part.outputs, part.next, part.needed};
  Builder& builder = *next.builder;
  const Readers readers = count_readers(part);
  std::vector<Refs> results(readers.size());
  const auto redirect = [&](Ref& ref) {
    const Ref& made = results[ref.op->number][ref.result];
    ref.op = made.op;
    ref.result = made.result;
  };
  for (const Op& old : part.builder->ops()) {
    if (readers[old.number] == 0) {
      continue;
    }
    Op op = old;
    op.codes.clear();
    op.keeps_order = false;
    std::ranges::for_each(op.inputs, redirect);
    builder.begin_node(op.node, op.is_fixed);
    Refs& made = results[old.number] = cut_op(builder, op);
    for (std::size_t result = 0; result < made.size(); ++result) {
      made[result] = builder.own(builder.cast(made[result], op.results[result].dtype));
      is_settled = false;
    }
    if (made.empty()) {
      const bool binds = op.kind != Op::Kind::join && op.kind != Op::Kind::window;
      for (std::size_t input = 0; input < op.inputs.size() && binds; ++input) {
        replace_input(op, input, within_binding(builder, op.inputs[input], is_settled));
      }
      for (const Op* copy = builder.add(std::move(op)).op; made.size() < copy->results.size();) {
        made.push_back({copy, made.size()});
      }
    }
    if (builder.ops().size() > max_ops) {
      refuse_pieces();
    }
  }
  std::ranges::for_each(next.outputs, redirect);
  return next;
}

}  // namespace

Ints integers_in(const Value& list) {
  const auto* items = std::get_if<Value::List>(&list.data());
  Ints numbers;
  for (const Value& item : items != nullptr ? *items : Value::List{list}) {
    const auto* number = std::get_if<std::int64_t>(&item.data());
    if (number == nullptr) {
      fail(ErrorCode::invalid_argument, "expected integers, not {:.100}", to_string(list));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

bool exceeds_binding(const Builder& builder, const Reach& tensor) {
  return static_cast<std::uint64_t>(tensor.view.distinct_count()) >
         builder.binding_bytes() / gpu_bytes(tensor.dtype);
}

// A window adds a little at each end.
std::int64_t piece_elements(const Builder& builder) {
  return static_cast<std::int64_t>(builder.binding_bytes() / 8) - aligned_elements;
}

Cut cut_evenly(std::size_t axis, std::int64_t length, std::int64_t most) {
  const std::int64_t step =
      most >= aligned_elements
          ? most / aligned_elements * aligned_elements
          : std::bit_floor(static_cast<unsigned>(std::max<std::int64_t>(most, 1)));
  if (length / step > max_pieces) {
    refuse_pieces();
  }
  Cut cut{axis};
  for (std::int64_t first = 0; first < length; first += step) {
    cut.pieces.push_back({first, std::min(step, length - first)});
  }
  return cut;
}

Cut cut_for(const Builder& builder, const std::vector<Reach>& tensors, const Ints& whole) {
  for (const Reach& tensor : tensors) {
    for (const std::int64_t axis :
         exceeds_binding(builder, tensor) ? by_stride(tensor.view.strides) : Ints()) {
      if (tensor.view.strides[axis] == 0 || std::ranges::count(whole, axis) != 0) {
        continue;
      }
      const std::int64_t length = tensor.view.shape[axis];
      std::int64_t widest = 1;
      for (const Reach& other : tensors) {
        widest = std::max(widest,
                          other.view.strides[axis] == 0 ? 0 : other.view.distinct_count() / length);
      }
      return cut_evenly(static_cast<std::size_t>(axis), length, piece_elements(builder) / widest);
    }
  }
  return {};
}

graph::Part split(const graph::Part& part, std::uint64_t binding_bytes) {
  binding_bytes -= binding_bytes % graph::binding_alignment;
  const std::size_t max_ops = part.builder->ops().size() + max_added_ops;
  graph::Part cut;
  bool is_settled = false;
  for (int round = 0; !std::exchange(is_settled, true); ++round) {
    if (round == max_rounds) {
      refuse_pieces();
    }
    cut = cut_once(cut.builder ? cut : part, binding_bytes, max_ops, is_settled);
  }
  return cut;
}

}  // namespace wgk::compile
