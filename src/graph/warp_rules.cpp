// Operators that read an image at places which data gives, or put windows back where they came
// from.

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"
#include "graph/window.hpp"

namespace wgk::graph {
namespace {

Shape followed_by(Shape first, const Shape& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

Shape sampled_axes(const Ref& x) {
  Shape lengths = spatial_axes(x.shape());
  if (lengths.size() > 3 || element_count(lengths) == 0) {
    fail(ErrorCode::unsupported, "an image needs one to three axes, none empty, not {}",
         to_string(lengths));
  }
  return lengths;
}

Refs grid_sample(NodeView& node) {
  Builder& builder = node.builder;
  const Shape lengths = sampled_axes(node[0]);
  const std::int64_t rank = std::ssize(lengths);
  const std::int64_t batch = node[0].shape()[0];
  Shape places(lengths.size() + 2, -1);
  places.front() = batch;
  places.back() = rank;
  const Term grid = node.shaped(1, places).widened();
  places.assign(grid.shape().begin() + 1, grid.shape().end() - 1);
  const std::string mode =
      node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  const std::string outside = node.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool aligns = node.integer("align_corners", 0) != 0;
  const Term size(builder, builder.integers(lengths, {rank}, DType::float32));
  // The grid names the last axis first.
  Term points =
      grid.reshaped({batch, element_count(places), rank}).sliced(2, rank - 1, rank, -1) + 1.0;
  points = aligns ? points * 0.5 * (size - 1.0) : (points * size - 1.0) * 0.5;
  const int taps = mode.ends_with("cubic") ? 4 : 2;
  const Term y =
      call_own(builder, "Interpolate",
               {node.term(0).to(DType::float32), mode == "nearest" ? points("Round") : points},
               {{"taps", mode == "nearest" ? 1 : taps},
                {"outside", outside == "reflection" && !aligns ? "mirror" : outside}});
  return {y.to(node[0].dtype()).reshaped(followed_by({batch, node[0].shape()[1]}, places))};
}

Refs affine_grid(NodeView& node) {
  const Shape size = node.integers(1);
  const Shape lengths = spatial_axes(size);
  const std::int64_t rank = std::ssize(lengths);
  std::ignore = element_count(size);
  const Shape column = followed_by(followed_by({size[0]}, Shape(lengths.size(), 1)), {rank});
  const Term theta = node.shaped(0, {size[0], rank, rank + 1}).widened();
  const bool aligns = node.integer("align_corners", 0) != 0;
  Term grid(node.builder, node.builder.scalar(0, theta.dtype()));
  Shape line{1};
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t length = lengths[rank - 1 - axis];
    const auto n = static_cast<double>(length);
    const Term places =
        (iota(node.builder, length, theta.dtype()) * 2.0 - (n - 1)) / (aligns && n > 1 ? n - 1 : n);
    grid = grid +
           theta.sliced(2, axis, 1).reshaped(column) * places.reshaped(followed_by({length}, line));
    line.push_back(1);
  }
  return {(grid + theta.sliced(2, rank, 1).reshaped(column)).to(node[0].dtype())};
}

Refs roi_align(NodeView& node) {
  Builder& builder = node.builder;
  const Term x = node.shaped(0, {-1, -1, -1, -1}).widened();
  std::ignore = sampled_axes(x);
  const bool shifts =
      node.node.opset >= 16 && node.choice("coordinate_transformation_mode",
                                           {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const Term corners =
      node.shaped(1, {-1, 4}).widened() * node.real("spatial_scale", 1) - (shifts ? 0.5 : 0.0);
  const Term size = corners.sliced(1, 2, 2) - corners.sliced(1, 0, 2);
  const Ref regions =
      builder.concat({corners.sliced(1, 0, 2), shifts ? size : size("Max", 1.0)}, 1);
  // An index that is out of range must stay so as an int32.
  const Term images = node.shaped(2, {corners.shape()[0]})("Max", -1.0)("Min", double{INT32_MAX});
  return {call_own(builder, "PoolRegions", {x, regions, images.to(DType::int32)},
                   {{"height", node.integer("output_height", 1)},
                    {"width", node.integer("output_width", 1)},
                    {"samples", std::max<std::int64_t>(node.integer("sampling_ratio", 0), 0)},
                    {"mode", node.choice("mode", {"avg", "max"})}})
              .to(node[0].dtype())};
}

// Samples what each tap meets at each place, and multiplies the weights by that.
Refs deform_conv(NodeView& node) {
  enum Input : std::size_t { image, weights, offsets, bias, mask };
  Builder& builder = node.builder;
  const Shape lengths = sampled_axes(node[image]);
  const std::int64_t rank = std::ssize(lengths);
  const std::int64_t batch = node[image].shape()[0];
  const std::int64_t channels = node[image].shape()[1];
  const Window window = window_of(node, lengths, spatial_axes(node[weights].shape()));
  const std::int64_t filters = node[weights].shape()[0];
  const std::int64_t groups = node.integer("group", 1);
  const std::int64_t sets = node.integer("offset_group", 1);
  if (groups < 1 || sets < 1 || channels % groups != 0 || filters % groups != 0 ||
      channels % sets != 0) {
    fail(ErrorCode::invalid_argument, "group and offset_group must divide the channels");
  }
  const std::int64_t taps = element_count(window.taps);
  const std::int64_t places = element_count(window.places);
  const Term shifts =
      node.shaped(offsets, followed_by({batch, element_count({sets, taps, rank})}, window.places));
  Term points = shifts.widened().reshaped({batch * sets, taps, rank, places});
  const auto steps = [&](std::int64_t count, const Shape& shape, const Ints& scales) {
    Ints strides = View::dense(shape).strides;
    std::ranges::replace(strides, 0, 1);
    const auto row = [&](const Ints& list) { return builder.integers(list, {rank}, DType::int32); };
    const Term flat = iota(builder, count, DType::int32).reshaped({count, 1});
    return ((flat / row(strides))("Mod", row(shape)) * row(scales)).to(DType::float32);
  };
  const Term origins = steps(places, window.places, window.strides) -
                       builder.integers(window.before, {rank}, DType::float32);
  points = points.moved(2, 3) +
           (origins + steps(taps, window.taps, window.dilations).reshaped({taps, 1, rank}));
  const Term x =
      node.term(image).widened().reshaped(followed_by({batch * sets, channels / sets}, lengths));
  Term columns = call_own(builder, "Interpolate",
                          {x, points.reshaped({batch * sets, taps * places, rank})}, {});
  if (node.has(mask)) {
    columns = columns * node.shaped(mask, followed_by({batch, sets * taps}, window.places))
                            .widened()
                            .reshaped({batch * sets, 1, taps * places});
  }
  const std::int64_t depth = channels / groups * taps;
  Term y = node.shaped(weights, followed_by({filters, channels / groups}, window.taps))
               .widened()
               .reshaped({groups, filters / groups, depth})
               .times(columns.reshaped({batch, groups, depth, places}))
               .reshaped({batch, filters, places});
  y = node.has(bias) ? y + node.shaped(bias, {filters}).widened().reshaped({filters, 1}) : y;
  return {y.to(node[image].dtype()).reshaped(followed_by({batch, filters}, window.places))};
}

// Unfolding the pixels' numbers tells where each column goes. The padding goes to one more pixel.
Refs col2im(NodeView& node) {
  Builder& builder = node.builder;
  const Shape image = followed_by({1, 1}, node.integers(1));
  const std::int64_t pixels = element_count(image);
  const Window window = window_of(node, spatial_axes(image), node.integers(2));
  const std::int64_t taps = element_count(window.taps);
  const std::int64_t places = element_count(window.places);
  const Term x = node.shaped(0, {-1, -1, places});
  const Shape planes{x.shape()[0], x.shape()[1] / taps};
  const std::int64_t count = element_count(planes);
  const Term numbers = iota(builder, pixels, DType::int32).reshaped(image);
  const Ref sums = builder.call(
      "ScatterND",
      {builder.broadcast(builder.scalar(0, x.dtype()), {pixels + 1, count}),
       unfolded(numbers, window, static_cast<double>(pixels)).reshaped({places, taps, 1}),
       x.reshaped({count, taps, places}).transposed({2, 1, 0})},
      {{"reduction", "add"}});
  return {Term(builder, sums)
              .sliced(0, 0, pixels)
              .moved(0, 1)
              .reshaped(followed_by(planes, window.lengths))};
}

Refs max_unpool(NodeView& node) {
  Builder& builder = node.builder;
  Shape shape = node[0].shape();
  const Window window = stated_window(node, spatial_axes(shape));
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    shape[2 + axis] = element_count({shape[2 + axis], window.strides[axis]}) -
                      window.strides[axis] + window.taps[axis] - window.before[axis] -
                      window.after[axis];
  }
  if (node.has(2)) {
    std::ignore = node.shaped(2, {std::ssize(shape)});
    shape = node.integers(2);
  }
  const Shape flat{node[0].view.count()};
  const Ref zeros = builder.broadcast(builder.scalar(0, node[0].dtype()), {element_count(shape)});
  return {builder.reshape(
      builder.call(
          "ScatterElements",
          {zeros, node.shaped(1, node[0].shape()).reshaped(flat), node.term(0).reshaped(flat)}, {}),
      shape)};
}

}  // namespace

Rules warp_rules() {
  return {{"AffineGrid", affine_grid}, {"Col2Im", col2im},        {"DeformConv", deform_conv},
          {"GridSample", grid_sample}, {"MaxUnpool", max_unpool}, {"RoiAlign", roi_align}};
}

}  // namespace wgk::graph
