#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace wgk::hub {

/// What the environment says, read as Hugging Face's own clients read it.
struct Settings {
  std::string url;       ///< Where requests go, with no final slash. It may hold a password.
  std::string endpoint;  ///< The same without user and password: for messages and the cache.
  std::filesystem::path home;
  std::filesystem::path cache;   ///< HF_HUB_CACHE, or `home` if it is unset.
  std::filesystem::path models;  ///< HF_HUB_CACHE, or `home`/hub if it is unset.
  std::string offline_by;        ///< The variable that forbids requests, or empty.
  std::chrono::seconds timeout{};
  std::string certificates;  ///< A file of trusted authorities, or empty for libcurl's own.

  static Settings from_environment();

  [[nodiscard]] bool is_offline() const { return !offline_by.empty(); }
  [[nodiscard]] bool has_default_endpoint() const;
};

/// It is apart from the settings, so that a bad login does not lock anyone out of the cache.
struct Token {
  std::string secret;     ///< Empty if none is to be sent.
  std::string source;     ///< The variable or the file that holds it.
  bool withheld = false;  ///< By HF_HUB_DISABLE_IMPLICIT_TOKEN.

  static Token from_environment(const std::filesystem::path& home);
};

}  // namespace wgk::hub
