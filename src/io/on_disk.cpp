#include <algorithm>
#include <cerrno>
#include <fstream>

#include "core/fail.hpp"
#include "io/tensor_file.hpp"

namespace wgk::io {
namespace {

namespace fs = std::filesystem;

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// In the Hub's cache, each file of REPOSITORY/snapshots/COMMIT is a link into REPOSITORY/blobs.
bool is_blob_of(const fs::path& path, fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.parent_path().filename() == "snapshots") {
      return path.parent_path() == folder.parent_path().parent_path() / "blobs";
    }
  }
  return false;
}

}  // namespace

fs::path path_within(const fs::path& folder, const fs::path& name) {
  const fs::path real = fs::canonical(folder / ".");
  std::error_code error;
  fs::path path = fs::canonical(folder / name, error);
  if (error) {
    fail(ErrorCode::invalid_file, "cannot read its weights in {}: {}{}", (folder / name).string(),
         error.message(), path_suggestion(folder / name));
  }
  if (!is_inside(path, real) && !is_blob_of(path, real)) {
    fail(ErrorCode::invalid_file,
         "its weights are in {:.200?}, a link that leaves the model's folder", name.string());
  }
  return path;
}

File open_file(const fs::path& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (!error && !std::ifstream(path)) {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    fail(ErrorCode::invalid_file, "{}: {}", path.string(),
         error == std::errc::not_supported ? "not a regular file" : error.message());
  }
  return {size, [path = fs::absolute(path), size, written = fs::last_write_time(path, error)](
                    std::uint64_t offset, std::span<std::byte> piece) {
            std::ifstream stream(path, std::ios::binary);
            stream.seekg(static_cast<std::streamoff>(offset));
            stream.read(reinterpret_cast<char*>(piece.data()), std::ssize(piece));
            std::error_code ignored;
            if (!stream || fs::file_size(path, ignored) != size ||
                fs::last_write_time(path, ignored) != written) {
              fail(ErrorCode::invalid_file, "{} cannot be read, or has changed since it was opened",
                   path.string());
            }
          }};
}

}  // namespace wgk::io
