#pragma once

#include <filesystem>
#include <string>

namespace wgk::hub {

/// What the environment says, read as Hugging Face's own clients read it.
struct Settings {
  std::string endpoint;  ///< With no final slash.
  std::string token;
  std::filesystem::path home;
  bool offline = false;
  std::string certificates;  ///< A file of trusted authorities, or empty for libcurl's own.

  static Settings from_environment();
};

}  // namespace wgk::hub
