#include "testing/reference/requests.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/elements.hpp"
#include "testing/random.hpp"
#include "testing/reference.hpp"

namespace wgk::testing {
namespace {

using Kind = Data::Kind;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Shape random_shape(Dice& dice, std::size_t rank, std::int64_t most_size_bits) {
  Shape shape;
  std::int64_t room = std::int64_t{1} << dice.between(4, most_size_bits);
  while (shape.size() < rank) {
    // Many axes share the room, so that they are not nearly all of length 1.
    const bool is_crowded = rank - shape.size() > 3;
    const std::int64_t length = dice.length(is_crowded ? std::min<std::int64_t>(room, 6) : room);
    shape.insert(shape.begin() + dice.between(0, std::ssize(shape)), length);
    room /= length;
  }
  if (rank > 0 && dice.one_in(30)) {
    shape[dice.index(rank)] = 0;
  }
  return shape;
}

std::int64_t either_sign(Dice& dice, std::size_t axis, const Shape& shape) {
  return static_cast<std::int64_t>(axis) - (dice.one_in(2) ? std::ssize(shape) : 0);
}

std::vector<std::int64_t> random_axes(Dice& dice, const Shape& shape) {
  std::vector<std::int64_t> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (dice.one_in(2)) {
      const std::int64_t place = dice.between(0, std::ssize(axes));
      axes.insert(axes.begin() + place, either_sign(dice, axis, shape));
    }
  }
  return axes;
}

/// Mostly the normalised axes as they are, and otherwise anything that broadcasts to x.
Shape parameter_shape(Dice& dice, const Shape& x, std::size_t axis) {
  if (!dice.one_in(4)) {
    return {x.begin() + static_cast<std::ptrdiff_t>(axis), x.end()};
  }
  Shape shape(x.begin() + dice.between(0, std::ssize(x)), x.end());
  for (std::int64_t& dimension : shape) {
    dimension = dice.one_in(3) ? 1 : dimension;
  }
  return shape;
}

DType random_dtype(const package::Manifest& manifest, const package::Port& port, Dice& dice) {
  const auto* variable = package::find_named(manifest.type_variables, port.type_variable);
  return port.dtype ? *port.dtype : variable->allowed[dice.index(variable->allowed.size())];
}

void choose_along_axis(const package::Manifest& manifest, Dice& dice, Case& test) {
  plan::TensorType& x = test.inputs["x"].type;
  const std::size_t axis = dice.one_in(2) ? x.shape.size() - 1 : dice.index(x.shape.size());
  test.attributes["axis"] = either_sign(dice, axis, x.shape);
  if (manifest.name.starts_with("Arg")) {
    x.shape[axis] = std::max<std::int64_t>(x.shape[axis], 1);
  }
  if (package::find_named(manifest.arguments, "k") != nullptr) {
    const std::int64_t length = x.shape[axis];
    const std::int64_t most = dice.one_in(2) ? std::min<std::int64_t>(length, 64) : length;
    test.arguments["k"] = length == 0 || dice.one_in(10)
                              ? dice.pick<std::int64_t>({0, length, length})
                              : dice.length(most);
  }
  for (const package::Port& port : manifest.inputs) {
    if (port.name != "x" && (!port.optional || dice.one_in(2))) {
      const bool is_own = port.type_variable != manifest.inputs.at(0).type_variable;
      const DType dtype = is_own && dice.one_in(2) ? random_dtype(manifest, port, dice) : x.dtype;
      test.inputs[port.name].type = {dtype, parameter_shape(dice, x.shape, axis)};
    }
  }
}

Data between(Kind kind, double low, double high) {
  return {.kind = kind, .min = Number{low}, .max = Number{high}};
}

Data noise(double scale, double offset) { return {.scale = scale, .offset = offset}; }

Data ordinary_data(const package::Manifest& manifest, DType dtype, Dice& dice) {
  const std::string& name = manifest.name;
  const Data bits{.kind = Kind::bits};
  const Data few_valued = between(Kind::randint, -2, 2);
  if (only_compares(manifest.id)) {
    const Data constant = between(Kind::randint, 0, 0);
    return dice.pick(
        {bits, bits, few_valued, constant, noise(50, 0), noise(1e-3, 1), noise(1e-42, 0)});
  }
  if (name == "ReduceProd") {
    return is_float(dtype) ? dice.pick({between(Kind::uniform, 0.99, 1.01), noise(1.9, 0), bits})
                           : dice.pick({bits, few_valued, between(Kind::randint, 1, 1)});
  }
  if (!is_float(dtype)) {
    return dice.pick({bits, few_valued, noise(100, 0), noise(1e4, 0), noise(1e7, -1e6)});
  }
  // Anywhere from the subnormals to where a single square or sum overflows.
  const double far = dtype == DType::float16 ? 1 : std::exp2(dice.between(-146, 124));
  if (name == "ReduceLogSum") {
    return between(Kind::uniform, 1e-3 * far, dice.pick({0.01, 2.0, 8.0}) * far);
  }
  return dice.pick({noise(1, 0), noise(far, 0), noise(far / 64, -far), noise(0.01, 0), noise(20, 0),
                    noise(1, -200), noise(4, 1000), few_valued});
}

std::vector<double> special_values(const package::Manifest& manifest, DType dtype) {
  if (manifest.name == "ReduceProd") {
    return is_float(dtype) ? std::vector{-1.0, 0.0, nan} : std::vector{-1.0, 0.0, -3.0, 2.0};
  }
  if (!is_float(dtype)) {
    return {-infinity, infinity, 0, 1};  // The type's extremes.
  }
  // The mean of a row with an infinity may be infinite or NaN.
  if (manifest.name == "LayerNormalization") {
    return {nan, 0};
  }
  return {-infinity, -infinity, infinity, nan, -nan, 0.0, -0.0};
}

Data random_data(const package::Manifest& manifest, const plan::TensorType& type, Dice& dice) {
  Data data = ordinary_data(manifest, type.dtype, dice);
  const std::vector<double> specials = special_values(manifest, type.dtype);
  const double a_few = 3.0 / static_cast<double>(element_count(type.shape) + 3);
  for (int count = dice.pick({0, 0, 1, 1, 2}); count > 0; --count) {
    const Number value{specials[dice.index(specials.size())]};
    data.sprinkles.push_back({value, dice.pick({a_few, a_few, 0.01, 0.5, 0.99})});
  }
  if (dice.one_in(4)) {
    data.order = dice.pick({Data::Order::ascending, Data::Order::descending});
  }
  return data;
}

}  // namespace

Case reference_request(const package::Manifest& manifest, std::uint64_t seed,
                       std::int64_t most_size_bits) {
  Dice dice(seed);
  const auto has = [&](std::string_view name) {
    return package::find_named(manifest.attributes, name) != nullptr;
  };
  Case test;
  plan::TensorType& x = test.inputs["x"].type;
  x.dtype = random_dtype(manifest, manifest.inputs.at(0), dice);
  const std::int64_t rank = dice.one_in(5) ? dice.between(has("axes") ? 0 : 1, 8)
                                           : dice.pick<std::int64_t>({1, 2, 2, 2, 3, 3});
  x.shape = random_shape(dice, static_cast<std::size_t>(rank), most_size_bits);
  if (has("axes")) {
    test.attributes["axes"] = random_axes(dice, x.shape);
  } else {
    choose_along_axis(manifest, dice, test);
  }
  for (const char* flag :
       {"keepdims", "noop_with_empty_axes", "select_last_index", "largest", "sorted"}) {
    if (has(flag)) {
      test.attributes[flag] = dice.between(0, 1);
    }
  }
  if (has("epsilon")) {
    test.attributes["epsilon"] = dice.pick({1e-5, 1e-6, 0.25, 1e-42});
  }
  for (const package::Port& output : manifest.outputs) {
    if (output.optional && dice.one_in(2)) {
      test.outputs[output.name] = {};
    }
  }
  return test;
}

void add_reference_data(const package::Manifest& manifest, std::uint64_t seed, Case& test) {
  Dice dice(seed);
  for (auto& [name, input] : test.inputs) {
    input.data =
        name == "x" ? random_data(manifest, input.type, dice) : between(Kind::uniform, -2, 2);
    input.data.seed = dice.bits();
  }
}

}  // namespace wgk::testing
