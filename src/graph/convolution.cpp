#include "graph/convolution.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/integer_products.hpp"

namespace wgk::graph {
namespace {

// A narrower group leaves most of a tile idle.
constexpr std::int64_t least_tiled_outputs = 16;
constexpr std::int64_t quad = 4;

Shape result_shape(const Term& x, const Window& window, std::int64_t channels) {
  if (!is_real(x.dtype()) || window.rank() > 3) {
    fail(ErrorCode::unsupported, "wgk slides a window over floats in up to 3 axes, not {} in {}",
         type_name(x.dtype()), window.rank());
  }
  Shape shape = window.places;
  shape.insert(shape.begin(), x.shape()[0]);
  shape.push_back(channels);
  return shape;
}

Term channels_first(Builder& builder, Op op, const Shape& shape) {
  op.keeps_order = true;
  return Term(builder, builder.add(std::move(op))).reshaped(shape).moved(shape.size() - 1, 1);
}

/// `x` has its channels last, and `w` is [groups, taps x channels, outputs].
Term slid(const Term& x, const Ref& w, const Window& window, const Shape& shape, Values settings) {
  const Ref input = x.builder().dense(x);
  const Shape& sizes = w.shape();
  const std::int64_t rows = element_count(shape) / shape.back();
  Op op{.kind = Op::Kind::leading,
        .inputs = {input, w},
        .results = {{DType::float32, {rows, sizes[0], sizes[2]}}},
        .function = "StridedConv",
        .attributes = std::move(settings),
        .ports = {"a", "b"}};
  op.attributes.insert({{"batch", Shape{sizes[0]}}, {"m", rows}, {"n", sizes[2]}, {"k", sizes[1]}});
  const Ints pitches{sizes[1] / element_count(window.taps), 0, 1};
  op.attributes["a"] = Value::Record{{"offset", input.view.offset}, {"strides", pitches}};
  op.attributes["window"] = Value::Record{
      {"channels", x.shape().back()}, {"lengths", window.lengths},     {"taps", window.taps},
      {"strides", window.strides},    {"dilations", window.dilations}, {"before", window.before},
      {"after", window.after},        {"places", window.places}};
  return channels_first(x.builder(), std::move(op), shape);
}

/// From [groups, outputs, terms]. Either way round, a kernel can then read four weights at a time.
Ref weights_of(const Term& rows) {
  Builder& builder = rows.builder();
  return rows.shape()[1] % quad == 0 ? builder.dense(builder.transpose(rows))
                                     : builder.transpose(builder.dense(rows));
}

/// Whether the windows cut the input into pieces that share nothing.
bool has_patches(const Window& window) {
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    if (window.strides[axis] != window.taps[axis] || window.reach(axis) != window.taps[axis] ||
        window.before[axis] != 0 ||
        window.places[axis] * window.taps[axis] > window.lengths[axis]) {
      return false;
    }
  }
  return true;
}

Term product_of_patches(const Term& x, const Term& w, const Window& window, const Shape& shape) {
  Builder& builder = x.builder();
  const std::int64_t terms = w.view.count() / shape.back();
  const Shape rows{shape[0], element_count(window.places), terms};
  const Term patches = unfolded(x, window, 0.0).moved(1, 1 + window.rank()).reshaped(rows);
  const Ref weights =
      builder.from_weights([&] { return weights_of(w.reshaped({1, shape.back(), terms})); });
  return channels_first(
      builder,
      {.kind = Op::Kind::product,
       .inputs = {patches.view.steps_backwards() ? builder.copy(patches) : Ref(patches),
                  builder.broadcast(weights, {rows[0], terms, shape.back()})},
       .results = {{DType::float32, {rows[0], rows[1], shape.back()}}}},
      shape);
}

/// With zeros after the elements of its last axis.
Term lengthened(const Term& x, std::int64_t spare) {
  Ints pads(2 * x.rank());
  pads.back() = spare;
  return x.padded(pads, 0.0);
}

}  // namespace

Term convolved(const Term& x, const Term& w, const Window& window, std::int64_t groups) {
  Builder& builder = x.builder();
  const std::int64_t outputs = w.shape()[0];
  const std::int64_t depth = w.shape()[1];
  if (groups < 1 || x.shape()[1] % groups != 0 || x.shape()[1] / groups != depth ||
      outputs % groups != 0 || x.dtype() != w.dtype()) {
    fail(ErrorCode::invalid_argument, "cannot convolve {} {} with {} {} in {} groups",
         type_name(x.dtype()), to_string(x.shape()), type_name(w.dtype()), to_string(w.shape()),
         groups);
  }
  const Shape shape = result_shape(x, window, outputs);
  const std::size_t last = x.rank() - 1;
  if (x.view.count() == 0 || element_count(shape) == 0) {
    return Term(builder, builder.scalar(0, DType::float32)).broadcast(shape).moved(last, 1);
  }
  if (const Ref fused = builder.fuses() ? convolve_codes(x, w, window, groups) : Ref()) {
    return {builder, fused};
  }
  const std::int64_t taps = element_count(window.taps);
  if (groups == 1 && has_patches(window) && (taps == 1 || depth % quad != 0)) {
    return product_of_patches(x, w, window, shape);
  }
  if (depth == 1 || (groups > 1 && outputs / groups < least_tiled_outputs)) {
    const Ref weights = builder.from_weights([&] {
      return builder.dense(
          builder.transpose(w.moved(1, last).reshaped({1, outputs, taps * depth})));
    });
    return slid(x.moved(1, last), weights, window, shape, {{"group_outputs", outputs / groups}});
  }
  // Tiles read four channels at a time.
  const std::int64_t spare = (quad - depth % quad) % quad;
  Shape grouped = x.moved(1, last).shape();
  Shape padded = grouped;
  padded.back() = groups * (depth + spare);
  grouped.back() = groups;
  grouped.push_back(depth);
  const Ref weights = builder.from_weights([&] {
    return weights_of(lengthened(w.moved(1, last), spare)
                          .reshaped({groups, outputs / groups, taps * (depth + spare)}));
  });
  return slid(lengthened(x.moved(1, last).reshaped(grouped), spare).reshaped(padded), weights,
              window, shape, {});
}

Term pooled(const Term& x, const Window& window, const std::string& pool) {
  const Shape shape = result_shape(x, window, x.shape()[1]);
  const Term zero(x.builder(), x.builder().scalar(0, x.dtype()));
  if (x.view.count() == 0) {
    return zero.widened().broadcast(shape).moved(x.rank() - 1, 1);
  }
  return slid(x.moved(1, x.rank() - 1),
              zero.broadcast({1, element_count(window.taps), shape.back()}), window, shape,
              {{"pool", pool}, {"group_outputs", 1}});
}

Term per_channel(const Term& vector, const Ref& x) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.shape()[1];
  if (vector.view.count() != shape[0]) {
    fail(ErrorCode::invalid_argument, "shape {} has not one number for each of {} channels",
         to_string(vector.shape()), shape[0]);
  }
  return vector.reshaped(shape);
}

}  // namespace wgk::graph
