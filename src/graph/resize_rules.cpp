// Resize and Upsample. The host works out, in float64, which inputs each place of each axis reads.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

constexpr double max_table_entries = 1 << 24;
// Two axes in one pass read the product of their taps, and in two passes the sum.
constexpr std::int64_t max_joint_taps = 16;

struct Stretch {
  std::int64_t length = 1;
  std::int64_t places = 1;
  /// The scale is to / from. Kept apart, they give a whole quotient exactly.
  double to = 1;
  double from = 1;
  double start = 0;
  double end = 1;
};

struct Method {
  std::string mode;
  std::string coordinates;
  std::string rounding;
  double cubic = 0;
  bool excludes_outside = false;
  bool antialiases = false;
};

/// For each place of an axis, `taps` sources and their weights.
struct Table {
  std::int64_t taps = 1;
  Ints sources;
  std::vector<double> weights;
  Ints is_inside;
};

double source_of(const Stretch& axis, const std::string& coordinates, double place) {
  const auto last = static_cast<double>(axis.length - 1);
  const auto places = static_cast<double>(axis.places);
  if (coordinates == "align_corners") {
    return places == 1 ? 0 : place * last / (places - 1);
  }
  if (coordinates == "tf_crop_and_resize") {
    const double span = (axis.end - axis.start) * last;
    return axis.start * last + (places == 1 ? span / 2 : place * span / (places - 1));
  }
  if (coordinates == "asymmetric" || (coordinates == "pytorch_half_pixel" && places == 1)) {
    return place * axis.from / axis.to;
  }
  const double centre = (place + 0.5) * axis.from / axis.to;
  return coordinates == "tf_half_pixel_for_nn" ? centre
         : coordinates == "half_pixel_symmetric"
             ? centre + (last - places * axis.from / axis.to) / 2
             : centre - 0.5;
}

double nearest_to(double source, const Stretch& axis, const std::string& rounding) {
  // A scale such as 1/3 is stored in float32, and must still give whole quotients.
  const double at = axis.from == 1 && source < 1 << 22 ? static_cast<float>(source) : source;
  return rounding == "round_prefer_floor"                                  ? std::ceil(at - 0.5)
         : rounding == "round_prefer_ceil"                                 ? std::floor(at + 0.5)
         : rounding == "ceil" || (rounding.empty() && axis.to < axis.from) ? std::ceil(at)
                                                                           : std::floor(at);
}

double weight_at(double distance, const Method& method) {
  const double d = std::abs(distance);
  const double a = method.cubic;
  return method.mode != "cubic" ? std::max(1 - d, 0.0)
         : d <= 1               ? ((a + 2) * d - (a + 3)) * d * d + 1
         : d < 2                ? (((d - 5) * d + 8) * d - 4) * a
                                : 0;
}

Table table_of(const Stretch& axis, const Method& method) {
  const bool is_nearest = method.mode == "nearest";
  const double narrowing = method.antialiases ? std::min(axis.to / axis.from, 1.0) : 1;
  const double radius = is_nearest ? 0.5 : std::ceil((method.mode == "cubic" ? 2 : 1) / narrowing);
  if (2 * radius * static_cast<double>(axis.places) > max_table_entries) {
    fail(ErrorCode::limit_exceeded, "cannot resize an axis of {} to {}", axis.length, axis.places);
  }
  Table table{static_cast<std::int64_t>(2 * radius)};
  const auto last = static_cast<double>(axis.length - 1);
  for (std::int64_t place = 0; place < axis.places; ++place) {
    const double source = source_of(axis, method.coordinates, static_cast<double>(place));
    const double first =
        is_nearest ? nearest_to(source, axis, method.rounding) : std::floor(source) + 1 - radius;
    table.is_inside.push_back(source >= 0 && source <= last ? 1 : 0);
    double total = 0;
    for (std::int64_t tap = 0; tap < table.taps; ++tap) {
      const double at = first + static_cast<double>(tap);
      const double held = std::clamp(at, 0.0, last);
      table.sources.push_back(static_cast<std::int64_t>(held));
      total += table.weights.emplace_back(
          method.excludes_outside && held != at ? 0 : weight_at((at - source) * narrowing, method));
    }
    std::for_each(table.weights.end() - static_cast<std::ptrdiff_t>(table.taps),
                  table.weights.end(), [&](double& weight) { weight /= total == 0 ? 1 : total; });
  }
  return table;
}

Term picked(const Term& x, std::size_t axis, const Ints& sources) {
  Builder& builder = x.builder();
  const std::int64_t repeats = std::max<std::int64_t>(std::ssize(sources) / x.shape()[axis], 1);
  bool is_repeated = std::ssize(sources) == repeats * x.shape()[axis];
  for (std::int64_t place = 0; const std::int64_t source : sources) {
    is_repeated &= source == place++ / repeats;
  }
  if (!is_repeated) {
    const Ref indices = builder.integers(sources, {std::ssize(sources)}, DType::int32);
    return {builder, builder.call("Gather", {x, indices}, {{"axis", axis}})};
  }
  Term apart = x;
  const auto after = static_cast<std::ptrdiff_t>(axis + 1);
  apart.view.shape.insert(apart.view.shape.begin() + after, repeats);
  apart.view.strides.insert(apart.view.strides.begin() + after, 0);
  Shape shape = x.shape();
  shape[axis] *= repeats;
  return apart.reshaped(shape);
}

/// Along the axis of `down`, and the next as well if there is a table `across`.
Term blended(const Term& x, std::size_t axis, Table down, const Table* across) {
  Builder& builder = x.builder();
  const Table none{1, {0}, {1}, {1}};
  const Table& second = across != nullptr ? *across : none;
  Shape shape = x.shape();
  const auto first = shape.begin() + static_cast<std::ptrdiff_t>(axis);
  const Shape planes{element_count({shape.begin(), first}), first[0],
                     across != nullptr ? first[1] : 1,
                     element_count({first + (across != nullptr ? 2 : 1), shape.end()})};
  const Ints places{std::ssize(down.is_inside), std::ssize(second.is_inside)};
  std::copy_n(places.begin(), across != nullptr ? 2 : 1, first);
  down.sources.insert(down.sources.end(), second.sources.begin(), second.sources.end());
  down.weights.insert(down.weights.end(), second.weights.begin(), second.weights.end());
  const Shape entries{std::ssize(down.sources)};
  const Ref y =
      builder.call(builder.packages().get("wgk", "Resample"),
                   {x.reshaped(planes), builder.integers(down.sources, entries, DType::uint32),
                    builder.constant(from_reals({DType::float32, entries}, down.weights))},
                   {{"places", places}, {"taps", Ints{down.taps, second.taps}}})[0];
  return Term(builder, y).reshaped(shape);
}

std::vector<Stretch> stretches_of(NodeView& node, bool is_early, bool crops) {
  const Shape& shape = node[0].shape();
  const Ints axes = checked_axes(node.list("axes").value_or(counting(shape.size())), shape.size());
  const auto reals = [&](std::size_t input) {
    return node.has(input) && node[input].view.count() > 0 ? reals_of(node.known(input))
                                                           : std::vector<double>();
  };
  std::vector<double> scales = node.reals("scales");
  scales = scales.empty() ? reals(is_early ? 1 : 2) : scales;
  const std::vector<double> sizes = reals(3);
  const std::vector<double> region = crops ? reals(1) : std::vector<double>();
  if (scales.size() + sizes.size() != axes.size() || (!scales.empty() && !sizes.empty()) ||
      (crops && region.size() != 2 * axes.size())) {
    fail(ErrorCode::invalid_argument, "it needs a scale or a size for each of {} axes{}",
         axes.size(), crops ? ", and two ends in roi" : "");
  }
  const std::string policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const auto length = [&](std::size_t index) { return static_cast<double>(shape[axes[index]]); };
  std::size_t leader = 0;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const bool is_less = sizes[index] * length(leader) < sizes[leader] * length(index);
    leader = is_less == (policy == "not_larger") ? index : leader;
  }
  std::vector<Stretch> all;
  for (const std::int64_t whole : shape) {
    all.push_back({whole, whole});
  }
  for (std::size_t index = 0; index < axes.size(); ++index) {
    Stretch& axis = all[axes[index]];
    const std::size_t rule = policy == "stretch" ? index : leader;
    axis.to = sizes.empty() ? scales[index] : sizes[rule];
    axis.from = sizes.empty() ? 1 : length(rule);
    const double exact = length(index) == 0 ? 0 : length(index) * axis.to / axis.from;
    const double places = axis.to == axis.from ? length(index)
                          : sizes.empty()      ? static_cast<float>(exact)
                                               : exact + 0.5;
    axis.start = crops ? region[index] : 0;
    axis.end = crops ? region[axes.size() + index] : 1;
    const bool is_length = places >= 0 && places <= INT32_MAX;
    if (!is_length || !std::isfinite(axis.start + axis.end) ||
        (length(index) == 0 && !sizes.empty() && sizes[index] != 0)) {
      fail(ErrorCode::invalid_argument, "cannot resize a length of {} by {} / {}", axis.length,
           axis.to, axis.from);
    }
    axis.places = static_cast<std::int64_t>(places);
  }
  return all;
}

Method method_of(NodeView& node, bool is_early) {
  Method method{node.choice("mode", {"nearest", "linear", "cubic", "bilinear"}), "asymmetric"};
  if (!is_early) {
    method.coordinates =
        node.choice("coordinate_transformation_mode",
                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
    method.rounding =
        node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    method.cubic = node.real("cubic_coeff_a", -0.75);
    method.excludes_outside = node.integer("exclude_outside", 0) != 0;
    method.antialiases = node.integer("antialias", 0) != 0;
  }
  return method;
}

Refs resize(NodeView& node) {
  Builder& builder = node.builder;
  const bool is_early = node.node.op == "Upsample" || node.node.opset < 11;
  const Method method = method_of(node, is_early);
  const bool crops = method.coordinates == "tf_crop_and_resize";
  const double outside = node.real("extrapolation_value", 0);
  const std::vector<Stretch> stretches = stretches_of(node, is_early, crops);
  const DType dtype = node[0].dtype();
  const Ints order = Builder::memory_order(node[0]);
  Term y = node.term(0).transposed(order);
  Shape shape;
  std::map<std::size_t, Table> tables;
  for (const std::int64_t axis : order) {
    shape.push_back(stretches[axis].places);
  }
  for (std::size_t axis = 0; axis < order.size() && element_count(shape) > 0; ++axis) {
    const Stretch& stretch = stretches[order[axis]];
    if (stretch.to != stretch.from || stretch.start != 0 || stretch.end != 1) {
      tables.emplace(axis, table_of(stretch, method));
    }
  }
  const bool rounds = method.mode != "nearest" && !is_real(dtype);
  if (rounds && dtype != DType::uint8 && dtype != DType::int8) {
    fail(ErrorCode::unsupported, "only floats and 8-bit integers can be interpolated");
  }
  y = element_count(shape) == 0 ? Term(builder, builder.scalar(0, dtype)).broadcast(shape) : y;
  y = y.to(rounds ? DType::float32 : dtype);
  // A split keeps whole the axes that one call blends.
  const auto plane_fits = [&](std::size_t axis) {
    return std::max(y.shape()[axis] * y.shape()[axis + 1], shape[axis] * shape[axis + 1]) <=
           static_cast<std::int64_t>(builder.binding_bytes() / sizeof(float));
  };
  for (auto table = tables.begin(); table != tables.end(); ++table) {
    const auto& [axis, down] = *table;
    const auto next = tables.find(axis + 1);
    if (method.mode == "nearest") {
      y = picked(y, axis, down.sources);
    } else if (next != tables.end() && down.taps * next->second.taps <= max_joint_taps &&
               plane_fits(axis)) {
      y = blended(y, axis, down, &(++table)->second);
    } else {
      y = blended(y, axis, down, nullptr);
    }
  }
  for (const auto& [axis, table] : crops ? tables : std::map<std::size_t, Table>()) {
    Shape along(shape.size() - axis, 1);
    along[0] = shape[axis];
    y = y.where(builder.integers(table.is_inside, along, DType::boolean), outside);
  }
  const double least = dtype == DType::int8 ? -128 : 0;
  y = rounds ? y("Round")("Max", least)("Min", least + 255) : y;
  return {builder.restored(y.to(dtype), order)};
}

}  // namespace

Rules resize_rules() { return {{"Resize", resize}, {"Upsample", resize}}; }

}  // namespace wgk::graph
