#include "io/source.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "io/cast.hpp"

namespace wgk::io {
namespace {

std::size_t stored_size(const StoredTensor& stored) {
  return stored.dtype ? size_of(*stored.dtype) : sizeof(double);
}

void swap_bytes(std::span<std::byte> bytes, std::size_t element_size) {
  for (std::size_t at = 0; at < bytes.size(); at += element_size) {
    std::ranges::reverse(bytes.subspan(at, element_size));
  }
}

std::vector<std::byte> to_row_major(const std::vector<std::byte>& bytes, Shape shape,
                                    std::size_t element_size) {
  std::erase(shape, 1);
  std::vector<std::size_t> strides;
  std::size_t stride = element_size;
  for (const std::int64_t dimension : shape) {
    strides.push_back(stride);
    stride *= static_cast<std::size_t>(dimension);
  }
  std::vector<std::byte> result(bytes.size());
  Shape position(shape.size());
  std::size_t from = 0;
  for (std::size_t to = 0; to < result.size(); to += element_size) {
    std::copy_n(&bytes[from], element_size, &result[to]);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++position[axis] < shape[axis]) {
        break;
      }
      from -= strides[axis] * static_cast<std::size_t>(std::exchange(position[axis], 0));
    }
  }
  return result;
}

}  // namespace

File open_weights(const std::filesystem::path& path) {
  Source(path).refuse_if_pointer();
  return open_file(path);
}

Source::Source(const std::filesystem::path& path) : name_(path.string()), file_(open_file(path)) {}

Source::Source(std::string_view bytes, std::string_view name)
    : name_(name), file_{bytes.size(), [bytes](std::uint64_t offset, std::span<std::byte> piece) {
                           bytes.copy(reinterpret_cast<char*>(piece.data()), piece.size(), offset);
                         }} {}

void Source::refuse_if_pointer() {
  constexpr std::string_view start = "version http";
  if (size() >= start.size() && text(0, start.size(), "the start") == start) {
    refuse("this is a Git LFS pointer, not the data; fetch that with `git lfs pull`");
  }
}

void Source::refuse(std::string_view cause) const {
  fail(ErrorCode::invalid_file, "{}: {}", name_, cause);
}

void Source::limit(std::string_view what, std::uint64_t value, std::uint64_t most) const {
  if (value > most) {
    fail(ErrorCode::limit_exceeded, "{}: {} is {}, and the limit is {}", name_, what, value, most);
  }
}

void Source::require(std::uint64_t offset, std::uint64_t count, std::string_view what) const {
  const std::uint64_t left = size() - std::min(offset, size());
  if (count > left) {
    refuse(fmt::format("the file is cut short: {} needs {} bytes, and {} are left", what, count,
                       left));
  }
}

void Source::read(std::uint64_t offset, std::span<std::byte> bytes) {
  if (!bytes.empty()) {
    file_.read(offset, bytes);
  }
}

std::string Source::text(std::uint64_t offset, std::uint64_t count, std::string_view what) {
  require(offset, count, what);
  std::string result(count, '\0');
  read(offset, std::as_writable_bytes(std::span{result}));
  return result;
}

std::uint64_t Source::length_field(std::uint64_t offset, std::size_t count) {
  require(offset, count, "the header's length");
  std::uint64_t length = 0;
  read(offset, std::as_writable_bytes(std::span{&length, 1}).first(count));
  return length;
}

std::uint64_t stored_bytes(const Source& source, const StoredTensor& stored) {
  source.limit("the rank", stored.shape.size(), max_rank);
  try {
    return static_cast<std::uint64_t>(element_count(stored.shape)) * stored_size(stored);
  } catch (const Error& error) {
    source.refuse(error.what());
  }
}

HostTensor load(Source& source, const StoredTensor& stored, const ReadOptions& options) {
  if (!stored.dtype && !options.cast) {
    source.refuse("the data is float64, which WebGPU lacks; convert it with --cast float32");
  }
  const std::uint64_t bytes = stored_bytes(source, stored);
  source.require(stored.offset, bytes, "the data");
  if (options.header_only) {
    return {options.cast ? *options.cast : *stored.dtype, stored.shape, {}};
  }
  HostTensor tensor{stored.dtype.value_or(DType::uint64), stored.shape,
                    std::vector<std::byte>(bytes)};
  source.read(stored.offset, tensor.bytes);
  if (stored.big_endian) {
    swap_bytes(tensor.bytes, stored_size(stored));
  }
  if (stored.column_major) {
    tensor.bytes = to_row_major(tensor.bytes, stored.shape, stored_size(stored));
  }
  if (tensor.dtype == DType::boolean) {
    std::ranges::replace_if(
        tensor.bytes, [](std::byte flag) { return flag != std::byte{0}; }, std::byte{1});
  }
  if (options.cast && options.cast != stored.dtype) {
    return checked_cast(source, tensor, stored.dtype, *options.cast);
  }
  return tensor;
}

}  // namespace wgk::io
