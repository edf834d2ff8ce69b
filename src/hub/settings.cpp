#include "hub/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view default_endpoint = "https://huggingface.co";
constexpr std::uint64_t token_file_bytes = 1 << 16;
constexpr std::chrono::seconds default_timeout{30};

// Values from files and secret stores often end in a line break.
std::string trimmed(std::string text) {
  constexpr const char* blanks = " \t\r\n";
  return text.erase(text.find_last_not_of(blanks) + 1).erase(0, text.find_first_not_of(blanks));
}

// An empty one counts as unset.
std::string variable(const char* name, std::string_view otherwise = "") {
  const char* value = std::getenv(name);
  const std::string text = trimmed(value == nullptr ? "" : value);
  return text.empty() ? std::string(otherwise) : text;
}

// A variable's older name counts only while its newer one is unset.
const char* name_in_force(const char* newer, const char* older) {
  return variable(newer).empty() ? older : newer;
}

bool is_switched_on(const char* name) {
  std::string text = variable(name);
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text == "1" || text == "ON" || text == "YES" || text == "TRUE";
}

std::string without_login(std::string url) {
  const std::size_t scheme_end = url.find("://");
  const std::size_t host = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const std::size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.erase(host, at + 1 - host);
}

std::string endpoint_url() {
  std::string url = variable("HF_ENDPOINT", default_endpoint);
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    fail(ErrorCode::invalid_argument, "HF_ENDPOINT must begin with https:// or http://, not {:?}",
         without_login(url));
  }
  return url.erase(url.find_last_not_of('/') + 1);
}

// Replaces $NAME and ${NAME}. One that is not set stays as it is written.
std::string with_variables(std::string text) {
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const bool braced = text[at + 1] == '{';
    const std::size_t start = at + (braced ? 2 : 1);
    std::size_t end = start;
    while (text[end] == '_' || std::isalnum(static_cast<unsigned char>(text[end])) != 0) {
      ++end;
    }
    const char* value = std::getenv(text.substr(start, end - start).c_str());
    if (value == nullptr || (braced && text[end] != '}')) {
      at = end;
    } else {
      text.replace(at, end + (braced ? 1 : 0) - at, value);
      at += std::string_view(value).size();
    }
  }
  return text;
}

// No shell has expanded a value that comes from a .env file or a container's settings.
fs::path expanded(std::string path) {
  if (path == "~" || path.starts_with("~/")) {
    const std::string user_home = variable("HOME");
    if (user_home.empty()) {
      fail(ErrorCode::invalid_file, "cannot find {}: set HOME, or HF_HOME to a full path", path);
    }
    path.replace(0, 1, user_home);
  }
  return fs::absolute(with_variables(path));
}

std::chrono::seconds download_timeout() {
  const std::string text = variable("HF_HUB_DOWNLOAD_TIMEOUT", "0");
  const char* end = text.data() + text.size();
  std::uint32_t seconds = 0;
  if (const auto read = std::from_chars(text.data(), end, seconds);
      read.ec != std::errc() || read.ptr != end) {
    fail(ErrorCode::invalid_argument,
         "HF_HUB_DOWNLOAD_TIMEOUT must be a whole number of seconds, not {:?}", text);
  }
  return seconds == 0 ? default_timeout : std::chrono::seconds(seconds);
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
  const std::string url = endpoint_url();
  const fs::path home =
      expanded(variable("HF_HOME", variable("XDG_CACHE_HOME", "~/.cache") + "/huggingface"));
  const std::string cache = variable(name_in_force("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"));
  const char* offline = name_in_force("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
  return {.url = url,
          .endpoint = without_login(url),
          .home = home,
          .cache = cache.empty() ? home : expanded(cache),
          .models = cache.empty() ? home / "hub" : expanded(cache),
          .offline_by = is_switched_on(offline) ? offline : "",
          .timeout = download_timeout(),
          .certificates = variable("SSL_CERT_FILE", hub::certificates())};
}

bool Settings::has_default_endpoint() const { return endpoint == default_endpoint; }

Token Token::from_environment(const fs::path& home) {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
    return {.withheld = true};
  }
  const char* name = name_in_force("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
  Token token{variable(name), name};
  if (token.secret.empty()) {
    const std::string chosen = variable("HF_TOKEN_PATH");
    const fs::path file = chosen.empty() ? home / "token" : expanded(chosen);
    if (std::error_code ignored; !fs::is_regular_file(file, ignored)) {
      return {};
    }
    token = {trimmed(read_file(file, token_file_bytes)), "the login saved in " + file.string()};
  }
  std::erase_if(token.secret, [](char c) { return c == '\r' || c == '\n'; });
  if (!std::ranges::all_of(token.secret, [](char c) { return c > ' ' && c <= '~'; })) {
    fail(ErrorCode::invalid_argument, "{} holds a space or a character that no token has",
         token.source);
  }
  return token;
}

}  // namespace wgk::hub
