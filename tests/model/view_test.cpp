#include "graph/view.hpp"

#include <random>

#include "support.hpp"

namespace wgk::test {
namespace {

using graph::Ints;
using graph::View;

Ints positions(const View& view) {
  Ints all{view.offset};
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    for (const std::int64_t start : std::exchange(all, {})) {
      for (std::int64_t index = 0; index < view.shape[axis]; ++index) {
        all.push_back(start + index * view.strides[axis]);
      }
    }
  }
  return all;
}

View random_view(std::int64_t count, std::mt19937& random) {
  Shape shape;
  for (int axis = 0; axis < 3; ++axis) {
    const auto length = static_cast<std::int64_t>(1 + random() % 6);
    shape.push_back(count % length == 0 ? length : 1);
    count /= shape.back();
  }
  shape.push_back(count);
  Ints order{0, 1, 2, 3};
  std::ranges::shuffle(std::span(order).first(random() % 5), random);
  View view = View::dense(shape).permuted(order);
  const std::size_t axis = random() % 4;
  const std::int64_t length = view.shape[axis];
  switch (random() % 4) {
    case 0:
      return view.sliced(axis, length - 1, length, -1);
    case 1:
      return view.sliced(axis, length / 2, (length + 3) / 4, length > 2 ? 2 : 1);
    case 2:
      view.shape[axis] = length == 1 ? 3 : length;
      return view;
    default:
      return view;
  }
}

}  // namespace

TEST_CASE("a view of a view picks the same elements, and collapsing keeps them") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int composed = 0;
  for (int round = 0; round < 3000; ++round) {
    const View inner = random_view(120, random);
    const View outer = random_view(inner.count(), random);
    const Ints under = positions(inner);
    Ints wanted = positions(outer);
    std::ranges::transform(wanted, wanted.begin(),
                           [&](std::int64_t index) { return under.at(index); });
    if (std::optional<View> both = outer.over(inner)) {
      ++composed;
      REQUIRE(positions(*both) == wanted);
      graph::collapse({&*both, 1});
      REQUIRE(positions(*both) == wanted);
    }
  }
  CHECK(composed > 600);
  CHECK(composed < 2900);
}

}  // namespace wgk::test
