#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "wgk/device.hpp"
#include "wgk/kernel.hpp"

// Packages from the Hugging Face Hub, named `org/name@revision`. Link wgk::hub for these.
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

/// Brings the cache up to the commit that the server reports for the revision.
Snapshot pull(std::string_view repository, const Options& options = {});

/// As `Device::load`, but `name` may also be a repository, which is pulled unless it is cached.
Kernel load(const Device& device, std::string_view name, const Options& options = {});

}  // namespace wgk::hub
