#include <algorithm>

#include "core/fail.hpp"
#include "onnx/read.hpp"

namespace wgk::onnx {
namespace {

namespace fs = std::filesystem;

fs::path relative_location(const std::string& location) {
  fs::path path = fs::path(location).lexically_normal();
  if (path.empty() || path.has_root_path() || *path.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_file, "its weights are in {:.200?}, outside the model's folder",
         location);
  }
  return path;
}

graph::Graph read_with(const fs::path& path, const OpenSideFile& open) {
  const auto bytes = model_bytes(path);
  try {
    return read_model(bytes, open);
  } catch (const Error& error) {
    throw prefixed("cannot load " + path.string(), error);
  }
}

}  // namespace

graph::Graph read_model(const fs::path& path) {
  return read_with(path, [&](const std::string& location) {
    return io::open_weights(io::path_within(path.parent_path(), relative_location(location)));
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
