#include "graph/constants.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/signal.hpp"

namespace wgk::graph {
namespace {

ConstantPtr lazy(TensorType type, decltype(Constant::read) read, ConstantPtr nibbles = nullptr) {
  return std::make_shared<const Constant>(
      Constant{.type = std::move(type), .read = std::move(read), .nibbles = std::move(nibbles)});
}

std::uint64_t row_bytes(const TensorType& type) {
  return byte_count({type.dtype, {type.shape.begin() + 1, type.shape.end()}});
}

/// Reads a matrix in bands of columns, since a few columns would take a tiny read for each row. A
/// band goes once all its columns have been served.
class Transposer {
 public:
  explicit Transposer(ConstantPtr matrix) : matrix_(std::move(matrix)) {}

  void read(std::uint64_t first, std::span<std::byte> rows) {
    std::map<std::uint64_t, std::uint64_t> served;
    while (!rows.empty()) {
      const std::uint64_t start = first / band_width_ * band_width_;
      const std::uint64_t width = std::min(band_width_, columns_ - start);
      const std::uint64_t count = std::min(start + width - first, rows.size() / (depth_ * size_));
      const std::shared_ptr<const Bytes> band = band_at(start, width);
      served[start] = count;
      const auto copy = [&]<std::size_t size>() {
        // A few terms at a time, whose lines stay in the processor's cache.
        for (std::uint64_t terms = 0; terms < depth_; terms += 16) {
          for (std::uint64_t row = 0; row < count; ++row) {
            for (std::uint64_t term = terms; term < std::min(terms + 16, depth_); ++term) {
              std::memcpy(&rows[(row * depth_ + term) * size_],
                          &(*band)[(term * width + first - start + row) * size_],
                          size == 0 ? size_ : size);
            }
          }
        }
      };
      size_ == 2 ? copy.operator()<2>() : size_ == 4 ? copy.operator()<4>() : copy.operator()<0>();
      first += count;
      rows = rows.subspan(count * depth_ * size_);
    }
    const std::scoped_lock lock(mutex_);
    for ([[maybe_unused]] const auto& [start, count] : served) {
#ifdef __wasm__
      // Reads come in order there, and may be repeated.
      bands_[start].second = first - start;
#else
      bands_[start].second += count;
#endif
      if (bands_[start].second >= std::min(band_width_, columns_ - start)) {
        bands_.erase(start);
      }
    }
  }

 private:
  using Bytes = std::vector<std::byte>;
  static constexpr std::uint64_t band_bytes = 32U << 20U;

  std::shared_ptr<const Bytes> band_at(std::uint64_t start, std::uint64_t width) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const Bytes>& band = bands_[start].first;
    if (!band) {
      Bytes bytes(depth_ * width * size_);
      const std::uint64_t run = width == columns_ ? bytes.size() : width * size_;
      read_each(bytes.size() / run, [&](std::uint64_t line) {
        read_bytes(*matrix_, (line * columns_ + start) * size_,
                   std::span(bytes).subspan(line * run, run));
      });
      band = std::make_shared<const Bytes>(std::move(bytes));
    }
    return band;
  }

  ConstantPtr matrix_;
  std::uint64_t size_ = host_bytes(matrix_->type.dtype);
  std::uint64_t depth_ = matrix_->type.shape[0];
  std::uint64_t columns_ = matrix_->type.shape[1];
  std::uint64_t band_width_ = std::max<std::uint64_t>(band_bytes / (depth_ * size_), 1);
  std::mutex mutex_;
  std::map<std::uint64_t, std::pair<std::shared_ptr<const Bytes>, std::uint64_t>> bands_;
};

}  // namespace

void read_bytes(const Constant& constant, std::uint64_t offset, std::span<std::byte> piece) {
  if (constant.read) {
    constant.read(offset, piece);
  } else {
    std::ranges::copy(constant.bytes.subspan(offset, piece.size()), piece.begin());
  }
}

ConstantPtr by_rows(TensorType type, RowReader read) {
  const std::uint64_t width = std::max<std::uint64_t>(row_bytes(type), 1);
  return lazy(std::move(type),
              [width, read = std::move(read)](std::uint64_t offset, std::span<std::byte> piece) {
                if (offset % width == 0 && piece.size() % width == 0) {
                  read(offset / width, piece);
                  return;
                }
                std::vector<std::byte> rows(round_up(offset % width + piece.size(), width));
                read(offset / width, rows);
                std::memcpy(piece.data(), &rows[offset % width], piece.size());
              });
}

ConstantPtr reinterpreted(const ConstantPtr& source, std::uint64_t offset, TensorType type) {
  const std::uint64_t held = byte_count(source->type) - offset;
  if (!source->read && byte_count(type) <= held) {
    return std::make_shared<const Constant>(
        Constant{type, source->bytes.subspan(offset, byte_count(type)), source});
  }
  return lazy(std::move(type), [=](std::uint64_t at, std::span<std::byte> piece) {
    const std::size_t count = std::min<std::uint64_t>(piece.size(), held - std::min(at, held));
    read_bytes(*source, offset + std::min(at, held), piece.first(count));
    std::ranges::fill(piece.subspan(count), std::byte{});
  });
}

ConstantPtr stacked(std::vector<ConstantPtr> parts) {
  TensorType type = parts.front()->type;
  for (const ConstantPtr& part : std::span(parts).subspan(1)) {
    type.shape[0] += part->type.shape[0];
  }
  return lazy(std::move(type),
              [parts = std::move(parts)](std::uint64_t offset, std::span<std::byte> piece) {
                for (const ConstantPtr& part : parts) {
                  const std::uint64_t size = byte_count(part->type);
                  if (offset < size && !piece.empty()) {
                    const std::size_t count = std::min<std::uint64_t>(piece.size(), size - offset);
                    read_bytes(*part, offset, piece.first(count));
                    piece = piece.subspan(count);
                  }
                  offset -= std::min(offset, size);
                }
              });
}

ConstantPtr interleaved(std::vector<ConstantPtr> parts) {
  TensorType type = parts.front()->type;
  const std::uint64_t width = row_bytes(type);
  type.shape[0] *= std::ssize(parts);
  return by_rows(std::move(type), [width, parts = std::move(parts)](std::uint64_t first,
                                                                    std::span<std::byte> rows) {
    const std::size_t count = rows.size() / width;
    // Few enough to stay in the processor's cache.
    const std::size_t at_once = std::max<std::size_t>((1U << 18U) / width, 1);
    std::vector<std::byte> own(std::min(at_once, count) * width);
    for (std::size_t start = 0; start < count; start += at_once * parts.size()) {
      for (std::size_t row = start; row < std::min(start + parts.size(), count); ++row) {
        const std::size_t taken = std::min(at_once, (count - row - 1) / parts.size() + 1);
        read_bytes(*parts[(first + row) % parts.size()], (first + row) / parts.size() * width,
                   std::span(own).first(taken * width));
        for (std::size_t index = 0; index < taken; ++index) {
          std::memcpy(&rows[(row + index * parts.size()) * width], &own[index * width], width);
        }
      }
    }
  });
}

ConstantPtr transposed(const ConstantPtr& matrix) {
  const Shape& shape = matrix->type.shape;
  return by_rows(
      {matrix->type.dtype, {shape[1], shape[0]}},
      [reader = std::make_shared<Transposer>(matrix)](
          std::uint64_t first, std::span<std::byte> rows) { reader->read(first, rows); });
}

ConstantPtr from_nibbles(const ConstantPtr& bytes, TensorType type) {
  const unsigned sign = type.dtype == DType::int8 ? 8 : 0;
  const auto read = [bytes, sign](std::uint64_t offset, std::span<std::byte> piece) {
    std::vector<std::byte> pairs((offset % 2 + piece.size() + 1) / 2);
    read_bytes(*bytes, offset / 2, pairs);
    for (std::size_t at = offset % 2; std::byte& element : piece) {
      const unsigned nibble = std::to_integer<unsigned>(pairs[at / 2] >> (at % 2 * 4)) % 16;
      element = static_cast<std::byte>((nibble ^ sign) - sign);
      ++at;
    }
  };
  return lazy(std::move(type), read, bytes);
}

}  // namespace wgk::graph
