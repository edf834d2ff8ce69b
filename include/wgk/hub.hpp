#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "wgk/device.hpp"
#include "wgk/kernel.hpp"

// Packages and models from the Hugging Face Hub. Link wgk::hub for these.
// They honour Hugging Face's environment variables and saved login: see docs/hub.md.
namespace wgk::hub {

struct Options {
  /// Allows a package from outside the organisation `webgpu-kernels`.
  bool trust_remote_code = false;
};

/// A verified package in the cache.
struct Snapshot {
  std::filesystem::path folder;  ///< For `Device::load`.
  std::string commit;
};

/// Brings the cache up to the commit that the server reports for `org/name@revision`.
Snapshot pull(std::string_view repository, const Options& options = {});

/// As `Device::load`, but `name` may also be a repository, which is pulled unless it is cached.
Kernel load(const Device& device, std::string_view name, const Options& options = {});

/// Called often while a file downloads, with counts of bytes, and last with `done == total`.
/// An exception from it cancels the download, which the next one resumes.
using Progress =
    std::function<void(std::string_view file, std::uint64_t done, std::uint64_t total)>;

/// Whether the text has the form `ORG/NAME[@REVISION]:PATH`, and no local file has that name.
bool is_model_name(std::string_view name);

/// The path of `ORG/NAME[@REVISION]:PATH` in huggingface_hub's cache, downloaded if need be.
/// Offline, or if the server fails, the cached copy serves.
std::filesystem::path fetch(std::string_view name, const Progress& progress = {});
/// As `fetch`, for an ONNX file: its external weights come too, from the same commit.
std::filesystem::path fetch_model(std::string_view name, const Progress& progress = {});
/// The path for a `LanguageModel` of `ORG/NAME[@REVISION][:PATH]`, where PATH is a folder or an
/// ONNX decoder. Only its settings and weights come. A local path is given back as it is.
std::filesystem::path fetch_language_model(std::string_view name, const Progress& progress = {});

}  // namespace wgk::hub
