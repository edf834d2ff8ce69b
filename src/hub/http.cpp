#include "hub/http.hpp"

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <thread>

#include "core/fail.hpp"

namespace wgk::hub {
namespace {

constexpr long max_redirects = 10;
constexpr long patience_seconds = 30;
constexpr int max_attempts = 3;
constexpr curl_off_t longest_wait_seconds = 10;

struct Sink {
  std::string body;
  std::uint64_t max_bytes;
};

std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* sink_pointer) {
  Sink& sink = *static_cast<Sink*>(sink_pointer);
  if (sink.body.size() + size > sink.max_bytes) {
    return 0;
  }
  sink.body.append(data, size);
  return size;
}

// The Hub names the commit on its redirect, and the file store that it points to does not.
std::string first_commit(CURL* curl) {
  for (int request = 0; request <= max_redirects; ++request) {
    curl_header* header = nullptr;
    if (curl_easy_header(curl, "x-repo-commit", 0, CURLH_HEADER, request, &header) == CURLHE_OK) {
      return header->value;
    }
  }
  return "";
}

bool may_pass(long status) { return status == 429 || (status >= 502 && status <= 504); }

}  // namespace

std::string url_encode(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
      curl_free);
  return encoded ? encoded.get() : "";
}

struct Client::Attempt {
  std::string body;
  long status = 0;
  curl_off_t retry_after = 0;
};

Client::Client(const Settings& settings)
    : endpoint_(settings.endpoint),
      has_token_(!settings.token.empty()),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  if (curl == nullptr) {
    fail(ErrorCode::network, "libcurl could not start");
  }
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "wgk/" WGK_VERSION);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, max_redirects);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR,
                   endpoint_.starts_with("https:") ? "https" : "http,https");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  if (!settings.certificates.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings.certificates.c_str());
  }
  if (has_token_) {
    // libcurl drops this when a redirect changes the scheme, the host or the port.
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings.token.c_str());
  }
}

Client::Attempt Client::try_once(const std::string& url, std::uint64_t max_bytes) {
  CURL* curl = curl_.get();
  Sink sink{.max_bytes = max_bytes};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &sink);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  if (result == CURLE_WRITE_ERROR) {
    fail(ErrorCode::limit_exceeded, "{} is over the limit of {} bytes", url, max_bytes);
  }
  if (result != CURLE_OK && result != CURLE_HTTP_RETURNED_ERROR) {
    fail(ErrorCode::network, "cannot fetch {}: {}{}", url,
         result == CURLE_PARTIAL_FILE ? "the download was cut off: " : "",
         detail[0] == '\0' ? curl_easy_strerror(result) : detail.data());
  }
  Attempt attempt{std::move(sink.body)};
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &attempt.status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &attempt.retry_after);
  return attempt;
}

std::string Client::advice(long status) const {
  if (status == 401 || status == 403) {
    // The Hub answers a stranger alike for a private repository and for one that is not there.
    return has_token_ ? "HF_TOKEN is not valid, or gives no access to this repository"
                      : "check the name; if the repository is private, set HF_TOKEN";
  }
  if (status == 404) {
    return "there is no such repository, revision or file";
  }
  return status == 429 ? "too many requests" : "the server did not send the file";
}

Download Client::get(std::string_view path, std::uint64_t max_bytes) {
  const std::string url = fmt::format("{}/{}", endpoint_, path);
  for (int tries = 1;; ++tries) {
    Attempt attempt = try_once(url, max_bytes);
    if (attempt.status == 200) {
      return {std::move(attempt.body), first_commit(curl_.get())};
    }
    const curl_off_t wait = attempt.retry_after;
    if (!may_pass(attempt.status) || tries == max_attempts || wait > longest_wait_seconds) {
      fail(ErrorCode::network, "HTTP {} for {}: {}{}", attempt.status, url, advice(attempt.status),
           wait > 0 ? fmt::format("; try again in {} s", wait) : "");
    }
    std::this_thread::sleep_for(std::chrono::seconds(wait > 0 ? wait : tries));
  }
}

}  // namespace wgk::hub
