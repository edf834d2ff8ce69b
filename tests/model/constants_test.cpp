#include "graph/constants.hpp"

#include "net.hpp"

namespace wgk::test {
namespace {

using Octets = std::vector<std::byte>;

/// Element [row, column] is `first + 16 * row + column`.
graph::ConstantPtr numbered(std::int64_t first, std::int64_t rows, std::int64_t columns) {
  Octets bytes;
  for (std::int64_t index = 0; index < rows * columns; ++index) {
    bytes.push_back(static_cast<std::byte>(first + 16 * (index / columns) + index % columns));
  }
  return graph::make_constant({DType::uint8, {rows, columns}}, bytes);
}

void check_every_piece(const graph::ConstantPtr& constant, const std::vector<int>& wanted) {
  REQUIRE(graph::byte_count(constant->type) == wanted.size());
  for (std::size_t first = 0; first < wanted.size(); ++first) {
    for (std::size_t count = 1; first + count <= wanted.size(); ++count) {
      Octets piece(count, std::byte{0xee});
      graph::read_bytes(*constant, first, piece);
      CHECK(std::ranges::equal(piece, std::span(wanted).subspan(first, count), {}, {},
                               [](int number) { return static_cast<std::byte>(number); }));
    }
  }
}

}  // namespace

TEST_CASE("any piece of a rearranged constant holds the right bytes") {
  check_every_piece(graph::stacked({numbered(0, 1, 2), numbered(0x40, 2, 2), numbered(0x80, 1, 2)}),
                    {0, 1, 0x40, 0x41, 0x50, 0x51, 0x80, 0x81});
  check_every_piece(graph::interleaved({numbered(0, 3, 2), numbered(0x80, 3, 2)}),
                    {0, 1, 0x80, 0x81, 0x10, 0x11, 0x90, 0x91, 0x20, 0x21, 0xa0, 0xa1});
  check_every_piece(graph::transposed(numbered(0, 2, 3)), {0, 0x10, 1, 0x11, 2, 0x12});
  check_every_piece(graph::reinterpreted(numbered(1, 2, 3), 1, {DType::uint32, {2}}),
                    {2, 3, 0x11, 0x12, 0x13, 0, 0, 0});
  check_every_piece(graph::from_nibbles(numbered(0x7e, 1, 3), {DType::int8, {5}}),
                    {-2, 7, -1, 7, 0});
  check_every_piece(graph::from_nibbles(numbered(0x7e, 1, 3), {DType::uint8, {6}}),
                    {14, 7, 15, 7, 0, 8});
}

}  // namespace wgk::test
