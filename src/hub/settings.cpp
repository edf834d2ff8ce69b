#include "hub/settings.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string_view>

#include "core/fail.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;

// Values from .env files and secret stores often end in a line break. An empty one counts as unset.
std::string variable(const char* name, std::string_view otherwise = "") {
  constexpr const char* blanks = " \t\r\n";
  const char* value = std::getenv(name);
  std::string text = value == nullptr ? "" : value;
  text.erase(text.find_last_not_of(blanks) + 1).erase(0, text.find_first_not_of(blanks));
  return text.empty() ? std::string(otherwise) : text;
}

bool is_switched_on(const char* name) {
  std::string text = variable(name);
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text == "1" || text == "ON" || text == "YES" || text == "TRUE";
}

std::string endpoint() {
  std::string url = variable("HF_ENDPOINT", "https://huggingface.co");
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    fail(ErrorCode::invalid_argument, "HF_ENDPOINT must begin with https:// or http://, not {:?}",
         url);
  }
  return url.erase(url.find_last_not_of('/') + 1);
}

std::string token() {
  std::string text = variable("HF_TOKEN");
  if (!std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })) {
    fail(ErrorCode::invalid_argument, "HF_TOKEN holds a space or a character that no token has");
  }
  return text;
}

fs::path home() {
  std::string path = variable("HF_HOME", variable("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
  if (path.starts_with("~/")) {
    const std::string user_home = variable("HOME");
    if (user_home.empty()) {
      fail(ErrorCode::invalid_file, "there is no place for the cache: set HF_HOME or HOME");
    }
    path.replace(0, 1, user_home);
  }
  return fs::absolute(path);
}

// The libcurl in the archive and the wheel knows only a file of the machine that built them.
std::string certificates() {
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code ignored; fs::exists(file, ignored)) {
      return file;
    }
  }
  return "";
}

}  // namespace

Settings Settings::from_environment() {
  return {.endpoint = hub::endpoint(),
          .token = hub::token(),
          .home = hub::home(),
          .offline = is_switched_on("HF_HUB_OFFLINE"),
          .certificates = variable("SSL_CERT_FILE", hub::certificates())};
}

}  // namespace wgk::hub
