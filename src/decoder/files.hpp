#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace wgk::decoder {

/// A folder, or a repository on the Hub.
struct Shelf {
  std::function<bool(const std::string& name)> has;
  /// The file's local path.
  std::function<std::filesystem::path(const std::string& name)> get;
};

/// What a language model is made of. A path is empty for a file that it lacks.
struct Files {
  std::filesystem::path config;
  std::filesystem::path generation_config;
  std::filesystem::path genai_config;
  std::filesystem::path onnx;
  std::vector<std::filesystem::path> shards;
};

/// `inner` is a folder or an .onnx file on the shelf, or empty. It gets the weights last, and only
/// for an architecture that wgk has.
Files find_files(const Shelf& shelf, const std::filesystem::path& inner);
Files find_files(const std::filesystem::path& path);

}  // namespace wgk::decoder
