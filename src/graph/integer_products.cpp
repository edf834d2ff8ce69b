#include "graph/integer_products.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "core/fail.hpp"
#include "graph/convolution.hpp"
#include "graph/fusions.hpp"

namespace wgk::graph {
namespace {

// Of wgk.PackBytes and wgk.ByteMatMul.
constexpr std::int64_t cell_bytes = 16;
constexpr std::size_t sliding_axes = 3;
// So many codes, a word each, end where a binding may begin.
constexpr std::int64_t aligned_codes = binding_alignment / 4;
// No buffer holds a tensor of more bindings than this.
constexpr double max_bindings = 256;
// A longer sum of products of bytes may pass int32.
constexpr std::int64_t max_unwrapped_depth = INT32_MAX / (255 * 255);
// And one this short is exact in float32.
constexpr std::int64_t max_float_depth = (1 << 24) / (255 * 255);

/// Whether a tensor is too large for a binding, as words or as lines of `depth` codes in cells.
bool needs_halving(const Builder& builder, const View& view, std::int64_t depth) {
  const auto [first, end] = view.span();
  const auto count = static_cast<double>(view.count());
  const double bytes = std::max({4.0 * static_cast<double>(end - first + aligned_codes), 4 * count,
                                 count * (1 + 2.0 * cell_bytes / static_cast<double>(depth))});
  const double bindings = bytes / static_cast<double>(builder.binding_bytes());
  return view.count() > 1 && bindings > 1 && bindings <= max_bindings;
}

/// What must be bound of the tensor under x, whose view then counts from there.
Ref take_stretch(Ref& x) {
  auto [first, end] = x.view.span();
  first -= first % aligned_codes;
  x.view.offset -= first;
  return {x.op, x.result, View::dense({end}).sliced(0, first, end - first)};
}

/// Lines along the last axis, as wgk.PackBytes leaves them. The view has that axis in cells.
Ref packed_lines(Term x, Term zeros) {
  Builder& builder = x.builder();
  const std::size_t last = x.rank() - 1;
  if (!is_byte(x.dtype()) || zeros.view.strides[last] != 0) {
    fail(ErrorCode::invalid_argument,
         "it multiplies int8 or uint8, with one zero point along a sum, not {} with {}",
         type_name(x.dtype()), to_string(narrowed(builder, zeros).shape()));
  }
  Shape shape = x.shape();
  const Shape extents{x.view.count() / shape[last - 1] / shape[last], shape[last - 1], shape[last]};
  shape[last] = 1 + (shape[last] + cell_bytes - 1) / cell_bytes;
  x = x.reshaped(extents);
  zeros = zeros.sliced(last, 0, 1).reshaped({extents[0], extents[1]});
  // An image's codes may lie far apart.
  x = !is_packable(x) && needs_halving(builder, x.view, extents[2]) ? Term(builder, builder.copy(x))
                                                                    : x;
  const Ref codes = take_stretch(x);
  const Ref points = take_stretch(zeros);
  const Values attributes{
      {"extents", extents}, {"x", view_value(x.view)}, {"zeros", view_value(zeros.view)}};
  const std::string key =
      fmt::format("lines {} {} {} {} {} {} {} {} {}", x.op->number, x.result, codes.view.offset,
                  zeros.op->number, zeros.result, points.view.offset, to_string(extents),
                  to_string(attributes.at("x")), to_string(attributes.at("zeros")));
  // The products that share a factor pack it once.
  Ref lines = builder.once(key, [&] {
    const auto [first, end] = codes.view.span();
    const Ref source = is_packable(x) ? words_under(builder, x, x.op->constant, first, end) : codes;
    const TensorType type{DType::uint32, {4 * element_count(shape)}};
    Op op{.kind = Op::Kind::call,
          .inputs = {source, points},
          .results = {type},
          .is_fixed = x.op->is_fixed && zeros.op->is_fixed,
          .package = builder.packages().get("wgk", "PackBytes"),
          .ports = {"x", "zeros", "y"}};
    op.request.inputs = {{"x", {source.dtype(), source.shape()}},
                         {"zeros", {points.dtype(), points.shape()}}};
    op.request.outputs.emplace("y", type);
    op.request.attributes = attributes;
    return Refs{builder.add(std::move(op))};
  })[0];
  lines.view = View::dense(shape);
  return lines;
}

/// a and b are views of cells, as [batch..., lines, cells]. `depth` counts those that are summed.
Term byte_product(Builder& builder, const Ref& a, const Ref& b, Shape shape, std::int64_t depth,
                  Value::List slide) {
  const bool slides = !slide.empty();
  Values attributes{{"batch", Shape(shape.begin(), shape.end() - 2)},
                    {"m", shape[shape.size() - 2]},
                    {"n", shape.back()},
                    {"k", depth},
                    {"slide", std::move(slide)}};
  return {builder, builder.add({.kind = Op::Kind::leading,
                                .inputs = {a, builder.transpose(b)},
                                .results = {{DType::int32, std::move(shape)}},
                                .keeps_order = slides,
                                .function = "ByteMatMul",
                                .attributes = std::move(attributes),
                                .ports = {"a", "b"}})};
}

Term no_sums(Builder& builder, const Shape& shape) {
  return Term(builder, builder.scalar(0, DType::int32)).broadcast(shape);
}

/// The axis that steps furthest. Here and below the last axis is 1, and 0 is none.
std::size_t outermost_axis(const View& view) {
  const auto pitch = [&](std::int64_t axis) {
    return view.shape[axis] > 1 ? std::abs(view.strides[axis]) : -1;
  };
  return view.shape.size() - std::ranges::max(counting(view.shape.size()), {}, pitch);
}

/// The first or second half along an axis, or all that a broadcast repeats along it.
Codes half_of(Builder& builder, const Codes& codes, std::size_t from_end, bool is_second) {
  const std::size_t axis = codes.x.rank() - from_end;
  if (axis >= codes.x.rank() || codes.x.shape()[axis] == 1) {
    return codes;
  }
  const std::int64_t length = codes.x.shape()[axis];
  const std::int64_t middle =
      length / 2 - (length < 2 * aligned_codes ? 0 : length / 2 % aligned_codes);
  const auto half = [&](const Ref& all) {
    return builder.slice(all, axis, is_second ? middle : 0, is_second ? length - middle : middle);
  };
  return {.x = half(codes.x), .zero = half(zeros_of(builder, codes))};
}

/// Nothing if a, b and their product of `shape` each fit a binding.
Ref product_by_halves(Builder& builder, const Codes& a, const Codes& b, const Shape& shape) {
  struct Axes {
    std::size_t of_a, of_b, of_sums;
  };
  constexpr Axes rows{2, 0, 2};
  constexpr Axes terms{1, 2, 0};
  constexpr Axes columns{0, 1, 1};
  const std::int64_t depth = a.x.shape().back();
  for (const auto& [view, line, last, second_last] :
       {std::tuple(View::dense(shape), cell_bytes, columns, rows),
        {a.x.view, depth, terms, rows},
        {b.x.view, depth, columns, terms}}) {
    if (needs_halving(builder, view, line)) {
      const std::size_t axis = outermost_axis(view);
      const Axes cut = axis == 1 ? last : axis == 2 ? second_last : Axes{axis, axis, axis};
      Refs halves;
      for (const bool is_second : {false, true}) {
        halves.push_back(integer_product(builder, half_of(builder, a, cut.of_a, is_second),
                                         half_of(builder, b, cut.of_b, is_second)));
      }
      return cut.of_sums == 0 ? builder.map("Add", halves)
                              : builder.join(halves, shape.size() - cut.of_sums);
    }
  }
  return {};
}

}  // namespace

Term integer_product(Builder& builder, const Codes& a, const Codes& b) {
  const Shape& left = a.x.shape();
  const Shape& right = b.x.shape();
  if (left.size() < 2 || right.size() < 2 || left.back() != right[right.size() - 2]) {
    fail(ErrorCode::invalid_argument, "cannot multiply {} by {}", to_string(left),
         to_string(right));
  }
  Shape batch = broadcast_shapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  const auto batched = [&](std::int64_t rows, std::int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  std::int64_t m = left[left.size() - 2];
  const Shape shape = batched(m, right.back());
  if (a.x.view.count() == 0 || b.x.view.count() == 0) {
    return no_sums(builder, shape);
  }
  if (const Ref sums = product_by_halves(builder, a, b, shape)) {
    return {builder, sums};
  }
  Ref rows = packed_lines({builder, a.x}, zeros_of(builder, a));
  Ref columns = packed_lines({builder, builder.transpose(b.x)},
                             {builder, builder.transpose(zeros_of(builder, b))});
  const std::int64_t cells = rows.shape().back();
  if (columns.view.count() == right.back() * cells) {
    m *= element_count(std::exchange(batch, {}));
    rows.view = View::dense({m, cells});
    columns.view = View::dense({right.back(), cells});
  }
  return byte_product(builder, builder.broadcast(rows, batched(m, cells)),
                      builder.broadcast(columns, batched(right.back(), cells)),
                      batched(m, right.back()), cells - 1, {})
      .reshaped(shape);
}

Term scaled_product(Builder& builder, const Codes& a, const Codes& b) {
  const Term sums = integer_product(builder, a, b).to(DType::float32);
  const Term both = narrowed(builder, a.scale).widened() * narrowed(builder, b.scale).widened();
  return sums * both.broadcast(sums.shape());
}

Ref fuse_codes(Builder& builder, const Ref& a, const Ref& b) {
  const std::optional<Codes> left = codes_under(a);
  const std::optional<Codes> right = codes_under(b);
  const auto is_even = [](const Codes& codes, std::size_t axis) {
    return codes.scale.view.strides[axis] == 0 && codes.zero.view.strides[axis] == 0;
  };
  return left && right && right->x.op->is_fixed && a.shape().back() <= max_unwrapped_depth &&
                 is_even(*left, a.rank() - 1) && is_even(*right, b.rank() - 2)
             ? scaled_product(builder, *left, *right)
             : Ref();
}

Term integer_convolution(Builder& builder, const Codes& x, const Codes& w, const Window& window,
                         std::int64_t groups) {
  const std::int64_t batch = x.x.shape()[0];
  const std::int64_t outputs = w.x.shape()[0];
  const std::int64_t depth = w.x.shape()[1];
  if (groups < 1 || x.x.shape()[1] % groups != 0 || x.x.shape()[1] / groups != depth ||
      outputs % groups != 0) {
    fail(ErrorCode::invalid_argument, "weights of {} do not suit an input of {} in {} groups",
         to_string(w.x.shape()), to_string(x.x.shape()), groups);
  }
  if (window.rank() > sliding_axes) {
    fail(ErrorCode::unsupported, "wgk convolves integers over at most three axes");
  }
  Shape shape = window.places;
  shape.insert(shape.begin(), batch);
  shape.push_back(outputs);
  if (x.x.view.count() == 0 || element_count(shape) == 0) {
    return no_sums(builder, shape);
  }
  const std::int64_t taps = element_count(window.taps);
  // Few channels, as in a depthwise convolution, would leave the cells nearly empty.
  if (depth < cell_bytes && taps * depth <= max_float_depth && is_byte(x.x.dtype()) &&
      is_byte(w.x.dtype())) {
    const auto centred = [&](const Codes& codes) {
      return Term(builder, codes.x).to(DType::float32) -
             narrowed(builder, zeros_of(builder, codes)).to(DType::float32);
    };
    return convolved(centred(x), centred(w), window, groups)
        .moved(1, shape.size() - 1)
        .to(DType::int32);
  }
  if (batch > 1 && (needs_halving(builder, x.x.view, depth) ||
                    needs_halving(builder, View::dense(shape), cell_bytes))) {
    const auto half = [&](bool is_second) {
      return integer_convolution(builder, half_of(builder, x, x.x.rank(), is_second), w, window,
                                 groups);
    };
    return {builder, builder.join({half(false), half(true)}, 0)};
  }
  // A line holds one group's channels, at one position or tap.
  const auto lines_of = [&](const Codes& codes) {
    const std::size_t last = codes.x.rank() - 1;
    const std::int64_t items = codes.x.shape()[0];
    const Shape extents{items, codes.x.view.count() / items / depth, depth};
    return packed_lines(Term(builder, codes.x).moved(1, last).reshaped(extents),
                        zeros_of(builder, codes).moved(1, last).reshaped(extents));
  };
  Ref rows = lines_of(x);
  Ref columns = lines_of(w);
  const std::int64_t cells = rows.shape().back();
  rows.view =
      View::dense({batch, element_count(window.lengths), groups, cells}).permuted({0, 2, 1, 3});
  columns.view = View::dense({groups, outputs / groups, taps * cells})
                     .broadcast({batch, groups, outputs / groups, taps * cells});
  Value::List slide;
  for (Ints list : {window.lengths, window.places, window.taps, window.strides, window.dilations,
                    window.before}) {
    list.insert(list.begin(), sliding_axes - list.size(), slide.size() == 5 ? 0 : 1);
    slide.emplace_back(list);
  }
  return byte_product(builder, rows, columns,
                      {batch, groups, element_count(window.places), outputs / groups},
                      taps * (cells - 1), std::move(slide))
      .moved(1, 2)
      .reshaped(shape);
}

Ref convolve_codes(const Term& x, const Ref& w, const Window& window, std::int64_t groups) {
  Builder& builder = x.builder();
  const std::optional<Codes> input = codes_under(x);
  const std::optional<Codes> weights = codes_under(w);
  if (!input || !weights || std::ranges::min(window.before) < 0 ||
      w.view.count() / w.shape()[0] > max_unwrapped_depth) {
    return {};
  }
  // Only as floats can one image be split.
  if (needs_halving(builder, View::dense({x.shape().begin() + 1, x.shape().end()}), w.shape()[1]) ||
      needs_halving(builder, View::dense({element_count(window.places), w.shape()[0]}),
                    cell_bytes)) {
    return {};
  }
  for (const Ref& even : {input->scale, input->zero, builder.slice(weights->scale, 0, 0, 1),
                          builder.slice(weights->zero, 0, 0, 1)}) {
    if (even.view.distinct_count() != 1) {
      return {};
    }
  }
  const Term sums = integer_convolution(builder, *input, *weights, window, groups);
  const Term scales = narrowed(builder, weights->scale).widened().moved(0, w.rank() - 1);
  return (sums.to(DType::float32) * (scales * narrowed(builder, input->scale).widened()))
      .moved(w.rank() - 1, 1);
}

}  // namespace wgk::graph
