#include "runtime/uploader.hpp"

#include <algorithm>
#include <array>

#include "graph/constants.hpp"

namespace wgk::runtime {
namespace {

constexpr std::uint64_t share_bytes = 2U << 20U;
constexpr std::uint64_t shares_at_once = 4;
// The driver keeps a copy of each write until it has run, and pools such memory in doubling chunks.
constexpr std::uint64_t staged_bytes = 32U << 20U;

/// What one thread reads at a time: whole words, and whole rows where it can, as a rearranged
/// weight makes those.
std::uint64_t share_elements(const graph::TensorType& type) {
  const std::uint64_t most = share_bytes / size_of(type.dtype);
  const auto rows = static_cast<std::uint64_t>(2 * (type.shape.empty() ? 1 : type.shape.back()));
  return rows == 0 || rows > most ? most : most / rows * rows;
}

}  // namespace

void Uploader::expect(const graph::Constant& constant) {
  total_ += graph::byte_count(constant.type);
}

Task<> Uploader::upload(const graph::Constant& constant, LeasePtr lease) {
  const Layout layout{constant.type.dtype};
  const std::size_t size = size_of(layout.dtype);
  const auto count = static_cast<std::uint64_t>(element_count(constant.type.shape));
  const std::uint64_t share = share_elements(constant.type);
  Parallel& parallel = *lease->context()->parallel;
  for (std::uint64_t first = 0; first < count; first += shares_at_once * share) {
    const std::uint64_t length = std::min(shares_at_once * share, count - first);
    std::span<const std::byte> bytes;
    if (constant.read) {
      piece_.resize(std::max<std::size_t>(piece_.size(), length * size));
      std::array<bool, shares_at_once> is_read{};
      const Parallel::Job read_share = [&](std::size_t index) {
        if (is_read[index]) {
          return;
        }
        const std::uint64_t at = index * share;
        constant.read((first + at) * size,
                      std::span(piece_).subspan(at * size, std::min(share, length - at) * size));
        is_read[index] = true;
      };
      parallel.expect_jobs();
      co_await when_at_hand([&] { parallel.for_each((length - 1) / share + 1, read_share); });
      bytes = std::span(piece_).first(length * size);
    } else {
      bytes = constant.bytes.subspan(first * size, length * size);
    }
    const Shape shape{static_cast<std::int64_t>(length)};
    const TensorState part{
        lease,
        {lease->buffer(), first * layout.element_bytes(), layout.buffer_bytes(shape)},
        layout,
        shape};
    co_await write_elements(part, bytes);
    if (done_ / staged_bytes != (done_ + bytes.size()) / staged_bytes) {
      co_await lease->context()->queue.drain();
    }
    done_ += bytes.size();
    if (progress_) {
      progress_(done_, total_);
    }
  }
}

}  // namespace wgk::runtime
