#include "core/files.hpp"

#include <algorithm>
#include <climits>

#include "core/fail.hpp"
#include "onnx/read.hpp"

namespace wgk::onnx {
namespace {

namespace fs = std::filesystem;

// Protocol Buffers' own limit.
constexpr std::uint64_t max_model_bytes = INT_MAX;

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

fs::path relative_location(const std::string& location) {
  fs::path path = fs::path(location).lexically_normal();
  if (path.empty() || path.has_root_path() || *path.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_file, "its weights are in {:.200?}, outside the model's folder",
         location);
  }
  return path;
}

SideFile open_side_file(const fs::path& folder, const std::string& location) {
  const fs::path named = folder / relative_location(location);
  std::error_code error;
  const fs::path path = fs::canonical(named, error);
  if (!error && !is_inside(path, folder) && !is_blob_of(path, folder)) {
    fail(ErrorCode::invalid_file,
         "its weights are in {:.200?}, a link that leaves the model's folder", location);
  }
  if (error) {
    fail(ErrorCode::invalid_file, "cannot read its weights in {}: {}{}", named.string(),
         error.message(), path_suggestion(named));
  }
  return io::open_weights(path);
}

graph::Graph read_with(const fs::path& path, const OpenSideFile& open) {
  const auto bytes = std::make_shared<const std::string>(read_file(path, max_model_bytes));
  try {
    return read_model(bytes, open);
  } catch (const Error& error) {
    throw prefixed("cannot load " + path.string(), error);
  }
}

}  // namespace

graph::Graph read_model(const fs::path& path) {
  return read_with(path, [&](const std::string& location) {
    return open_side_file(fs::canonical(fs::absolute(path).parent_path()), location);
  });
}

std::vector<std::string> side_files_of(const fs::path& path) {
  std::vector<std::string> names;
  read_with(path, [&](const std::string& location) {
    if (const std::string name = relative_location(location).generic_string();
        std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
    return SideFile{UINT64_MAX, [](std::uint64_t, std::span<std::byte>) {}};
  });
  return names;
}

}  // namespace wgk::onnx
