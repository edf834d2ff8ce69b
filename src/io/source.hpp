#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "io/tensor_file.hpp"

namespace wgk::io {

/// A file or a block of memory, read in pieces.
class Source {
 public:
  explicit Source(const std::filesystem::path& path);
  Source(std::string_view bytes, std::string_view name);

  [[nodiscard]] std::uint64_t size() const { return file_.size; }

  /// Fails unless the source holds `count` bytes from `offset` on. `what` names them.
  void require(std::uint64_t offset, std::uint64_t count, std::string_view what) const;
  void read(std::uint64_t offset, std::span<std::byte> bytes);
  std::string text(std::uint64_t offset, std::uint64_t count, std::string_view what);
  /// A little-endian length field of `count` bytes.
  std::uint64_t length_field(std::uint64_t offset, std::size_t count);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[noreturn]] void refuse(std::string_view cause) const;
  /// A clone made without Git LFS holds a line of text in place of each large file.
  void refuse_if_pointer();
  void limit(std::string_view what, std::uint64_t value, std::uint64_t most) const;

 private:
  std::string name_;
  File file_;
};

/// A tensor as a file holds it.
struct StoredTensor {
  std::optional<DType> dtype;  ///< Nothing for float64.
  Shape shape;
  bool big_endian = false;
  bool column_major = false;
  std::uint64_t offset = 0;
};

std::uint64_t stored_bytes(const Source& source, const StoredTensor& stored);
HostTensor load(Source& source, const StoredTensor& stored, const ReadOptions& options);

}  // namespace wgk::io
