#include <algorithm>
#include <climits>
#include <fstream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "onnx/read.hpp"
#include "runtime/loaded_model.hpp"
#include "wgk/model.hpp"

namespace wgk {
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

onnx::SideFile open_side_file(const fs::path& folder, const std::string& location) {
  const fs::path named = folder / relative_location(location);
  std::error_code error;
  const fs::path path = fs::canonical(named, error);
  if (!error && !is_inside(path, folder) && !is_blob_of(path, folder)) {
    fail(ErrorCode::invalid_file,
         "its weights are in {:.200?}, a link that leaves the model's folder", location);
  }
  const std::uint64_t size = error ? 0 : fs::file_size(path, error);
  if (error) {
    fail(ErrorCode::invalid_file, "cannot read its weights in {}: {}{}", named.string(),
         error.message(), path_suggestion(named));
  }
  if (constexpr std::uint64_t pointer_bytes = 256;
      size < pointer_bytes && read_file(path, size).starts_with("version https://git-lfs")) {
    fail(ErrorCode::invalid_file,
         "{} is a Git LFS pointer, not the weights: fetch those with `git lfs pull`",
         named.string());
  }
  return {size, [path, size, written = fs::last_write_time(path, error)](
                    std::uint64_t offset, std::span<std::byte> piece) {
            std::ifstream stream(path, std::ios::binary);
            stream.seekg(static_cast<std::streamoff>(offset));
            stream.read(reinterpret_cast<char*>(piece.data()), std::ssize(piece));
            std::error_code ignored;
            if (!stream || fs::file_size(path, ignored) != size ||
                fs::last_write_time(path, ignored) != written) {
              fail(ErrorCode::invalid_file,
                   "{} cannot be read, or has changed since the model was opened", path.string());
            }
          }};
}

std::shared_ptr<const runtime::LoadedModel> load(std::string_view name, std::string bytes,
                                                 const onnx::OpenSideFile& open,
                                                 const ModelOptions& options) {
  std::vector<package::PackagePtr> stand_ins;
  stand_ins.reserve(options.packages.size());
  for (const std::string& folder : options.packages) {
    stand_ins.push_back(package::load_folder(folder));
  }
  try {
    graph::Graph graph =
        onnx::read_model(std::make_shared<const std::string>(std::move(bytes)), open);
    return std::make_shared<const runtime::LoadedModel>(std::move(graph), std::move(stand_ins),
                                                        options.fuse);
  } catch (const Error& error) {
    throw prefixed(fmt::format("cannot load {}", name), error);
  }
}

}  // namespace

ModelFile::ModelFile(const fs::path& path, const ModelOptions& options) {
  std::string bytes = read_file(path, max_model_bytes);
  const fs::path folder = fs::canonical(fs::absolute(path).parent_path());
  state_ = load(
      path.string(), std::move(bytes),
      [&](const std::string& location) { return open_side_file(folder, location); }, options);
}

ModelFile ModelFile::from_bytes(std::span<const std::byte> bytes, const ModelOptions& options) {
  return ModelFile(
      load("the model", {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, {}, options));
}

std::vector<std::string> ModelFile::external_files(const fs::path& path) {
  std::vector<std::string> names;
  const auto note = [&](const std::string& location) {
    if (const std::string name = relative_location(location).generic_string();
        std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
    return onnx::SideFile{UINT64_MAX, [](std::uint64_t, std::span<std::byte>) {}};
  };
  const auto bytes = std::make_shared<const std::string>(read_file(path, max_model_bytes));
  try {
    onnx::read_model(bytes, note);
  } catch (const Error& error) {
    throw prefixed("cannot load " + path.string(), error);
  }
  return names;
}

const std::vector<ModelPort>& ModelFile::inputs() const { return state_->graph.inputs; }
const std::vector<ModelPort>& ModelFile::outputs() const { return state_->graph.outputs; }
const std::map<std::string, std::string>& ModelFile::metadata() const {
  return state_->graph.metadata;
}

}  // namespace wgk
