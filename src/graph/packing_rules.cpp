// Small codes, packed into words along an axis. All is computed in int64, on rows.

#include <bit>

#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

/// Rows of numbers of `from` bits, as `count` numbers of `to` bits. The lowest bits come first.
Term regrouped_bits(const Term& x, std::int64_t from, std::int64_t to, std::int64_t count) {
  Builder& builder = x.builder();
  const std::int64_t touched = (to + from - 2) / from + 1;
  const Term start =
      iota(builder, count, DType::int64).reshaped({count, 1}) * static_cast<double>(to);
  const Term sources = start / static_cast<double>(from) + iota(builder, touched, DType::int64);
  const Term shift = sources * static_cast<double>(from) - start;
  const Term pieces = x.padded({0, 0, 0, touched}, 0.0).gathered(sources, 1);
  const Ref lowered =
      builder.map("BitShift", {pieces, shift("Neg")("Max", 0.0)}, {{"direction", "RIGHT"}});
  const Term placed(builder,
                    builder.map("BitShift", {lowered, shift("Max", 0.0)}, {{"direction", "LEFT"}}));
  return placed("BitwiseAnd", builder.integers({INT64_MAX >> (63 - to)}, {}))
      .reduced("ReduceSum", {2});
}

Refs pack_or_unpack(NodeView& node) {
  Builder& builder = node.builder;
  const bool packs = node.node.op == "Pack";
  const bool has_bits = node.node.attributes.contains("bits");
  const std::int64_t bits = node.integer("bits", 1);
  const std::int64_t radix = has_bits ? std::int64_t{1} << (bits & 15) : node.integer("radix");
  const std::int64_t size = has_bits ? 1 : node.integer("group_size");
  Ints powers{1};
  while (radix > 1 && std::ssize(powers) <= size && powers.back() <= INT64_MAX / radix) {
    powers.push_back(powers.back() * radix);
  }
  const DType stored = packs ? node.type("output_type", DType::uint8) : node[0].dtype();
  if (bits < 1 || bits > 8 || radix > 256 || size < 1 || std::ssize(powers) <= size ||
      (stored != DType::uint8 && stored != DType::uint32)) {
    fail(ErrorCode::invalid_argument, "such codes cannot be packed into {}", type_name(stored));
  }
  const std::int64_t word_bits = stored == DType::uint8 ? 8 : 32;
  const std::int64_t group_bits = std::bit_width(static_cast<std::uint64_t>(powers.back() - 1));
  powers.pop_back();
  const Ref places = builder.integers(powers, {size});

  const std::size_t last = node[0].rank() - 1;
  const std::size_t axis = checked_axis(node.integer("axis", -1), node[0].rank());
  Term x = node.term(0).moved(axis, last).to(DType::int64);
  Shape shape = x.shape();
  const std::int64_t rows = element_count({shape.begin(), shape.end() - 1});
  const std::int64_t codes = element_count({packs ? shape.back() : node.number(1)});
  const std::int64_t groups = (codes + size - 1) / size;
  const std::int64_t words = (groups * group_bits + word_bits - 1) / word_bits;
  x = x.reshaped({rows, shape.back()});
  if (packs) {
    x = x.padded({0, 0, 0, groups * size - codes}, 0.0).reshaped({rows, groups, size}) * places;
    x = regrouped_bits(x.reduced("ReduceSum", {2}).reshaped({rows, groups}), group_bits, word_bits,
                       words);
  } else if (shape.back() == words) {
    x = (regrouped_bits(x, word_bits, group_bits, groups) / places)("Mod",
                                                                    static_cast<double>(radix));
    x = x.reshaped({rows, groups * size}).sliced(1, 0, codes);
  } else {
    fail(ErrorCode::invalid_argument, "{} codes take {} words, not {}", codes, words, shape.back());
  }
  shape.back() = packs ? words : codes;
  return {x.to(packs ? stored : DType::uint8).reshaped(shape).moved(last, axis)};
}

}  // namespace

Rules packing_rules() { return {{"Pack", pack_or_unpack}, {"Unpack", pack_or_unpack}}; }

}  // namespace wgk::graph
