#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/files.hpp"
#include "wgk/types.hpp"

// Tensor files are untrusted. Nothing is allocated for data that the file does not hold.
namespace wgk::io {

inline constexpr std::size_t max_rank = 64;
inline constexpr std::uint64_t max_npy_header_bytes = 1U << 16U;
inline constexpr std::uint64_t max_safetensors_header_bytes = 1U << 24U;

struct ReadOptions {
  /// The type that the data is converted to (`--cast`). Without it, float64 is refused.
  std::optional<DType> cast;
  /// Checks the file, and gives the type and shape with no bytes.
  bool header_only = false;
};

/// A NumPy file of version 1, 2 or 3, in either order and either endianness.
HostTensor read_npy(const std::filesystem::path& path, const ReadOptions& options = {});
/// The same from memory. `file` is for messages.
HostTensor parse_npy(std::string_view bytes, std::string_view file,
                     const ReadOptions& options = {});

/// All that comes before the data in a NumPy file. NumPy has no bfloat16, so that is refused.
std::string npy_header(DType dtype, const Shape& shape);
/// Adds a NumPy file to `files`. bfloat16 is widened to float32, which is exact.
void stage_npy(StagedFiles& files, const std::filesystem::path& path, const HostTensor& tensor);

/// One tensor, for which only the header and its own bytes are read. The name may be empty if the
/// file holds a single tensor.
HostTensor read_safetensor(const std::filesystem::path& path, std::string_view name,
                           const ReadOptions& options = {});
/// The same from memory. `file` is for messages.
HostTensor parse_safetensor(std::string_view bytes, std::string_view file, std::string_view name,
                            const ReadOptions& options = {});

struct ListedTensor {
  std::string name;
  std::string type;  ///< In the file's words: "BF16".
  std::optional<DType> dtype;
  Shape shape;
  std::uint64_t offset = 0;  ///< In the file.
};
/// Checks the header, and reads no more.
std::vector<ListedTensor> list_safetensors(const std::filesystem::path& path);

/// A file that any thread may read a piece at a time.
struct File {
  std::uint64_t size = 0;
  std::function<void(std::uint64_t offset, std::span<std::byte> piece)> read;
};

// What a platform supplies, with `read_file`.
/// It is not held open, and a read fails if it has changed.
File open_file(const std::filesystem::path& path);
/// `folder / name`, unless a link leads from there out of both the folder and the Hub cache's
/// blobs.
std::filesystem::path path_within(const std::filesystem::path& folder,
                                  const std::filesystem::path& name);

/// Refuses a Git LFS pointer.
File open_weights(const std::filesystem::path& path);

}  // namespace wgk::io
