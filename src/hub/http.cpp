#include "hub/http.hpp"

#include <curl/curl.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <exception>
#include <utility>

#include "core/fail.hpp"
#include "wgk/version.hpp"

namespace wgk::hub {
namespace {

using namespace std::chrono_literals;

constexpr long max_redirects = 10;
constexpr std::array backoff{1s, 2s, 4s, 8s, 8s};
constexpr std::chrono::seconds longest_wait = 5min;

struct Sink {
  std::string body;
  std::uint64_t max_bytes;
  bool overflowed = false;
};

std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* sink_pointer) {
  Sink& sink = *static_cast<Sink*>(sink_pointer);
  if (sink.body.size() + size > sink.max_bytes) {
    sink.overflowed = true;
    return 0;
  }
  sink.body.append(data, size);
  return size;
}

// Carries a Receiver's exception across libcurl, which is C.
struct Stream {
  CURL* curl;
  Receiver& receiver;
  bool has_begun = false;
  std::exception_ptr exception;

  template <class Step>
  bool attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      exception = std::current_exception();
    }
    return !exception;
  }
};

long status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

std::size_t pass_on(char* data, std::size_t /*one*/, std::size_t size, void* stream_pointer) {
  Stream& stream = *static_cast<Stream*>(stream_pointer);
  const long status = status_of(stream.curl);
  if (status != 200 && status != 206) {
    return size;
  }
  const bool passed = stream.attempt([&] {
    if (!std::exchange(stream.has_begun, true) && status == 200) {
      stream.receiver.clear();
    }
    stream.receiver.append({data, size});
  });
  return passed ? size : 0;
}

int tick(void* stream_pointer, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
         curl_off_t /*sent*/) {
  Stream& stream = *static_cast<Stream*>(stream_pointer);
  return !stream.exception && stream.attempt([&] { stream.receiver.tick(); }) ? 0 : 1;
}

// The handle keeps its options, so each kind of request states all those that differ.
struct Method {
  bool headers_only = false;
  bool may_compress = false;
  std::uint64_t offset = 0;
  Stream* stream = nullptr;
};

void choose(CURL* curl, const Method& method) {
  curl_easy_setopt(curl, CURLOPT_NOBODY, method.headers_only ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, method.may_compress ? "" : "identity");
  const std::string range = fmt::format("{}-", method.offset);
  curl_easy_setopt(curl, CURLOPT_RANGE, method.offset == 0 ? nullptr : range.c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, method.stream == nullptr ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, method.stream);
}

// Redirects count as requests, from 0. Empty if there is no such header.
std::string header(CURL* curl, const char* name, int request = -1) {
  curl_header* found = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, request, &found) == CURLHE_OK ? found->value
                                                                                     : "";
}

// The Hub describes a file on its redirect, and the file store that it points to does not.
std::string first_header(CURL* curl, const char* name) {
  for (int request = 0; request <= max_redirects; ++request) {
    if (std::string value = header(curl, name, request); !value.empty()) {
      return value;
    }
  }
  return "";
}

Description described(CURL* curl, std::string etag, const std::string& size_text) {
  etag.erase(0, etag.starts_with("W/") ? 2 : 0);
  std::erase(etag, '"');
  std::uint64_t size = 0;
  const bool has_size =
      std::from_chars(size_text.data(), size_text.data() + size_text.size(), size).ec ==
      std::errc();
  return {first_header(curl, "x-repo-commit"), std::move(etag),
          has_size ? std::optional(size) : std::nullopt};
}

bool may_pass(CURLcode result, bool has_answered) {
  switch (result) {
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_OPERATION_TIMEDOUT:
      return true;
    // A wrong address or a missing network is better reported at once.
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return has_answered;
    default:
      return false;
  }
}

}  // namespace

std::string url_encode(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
      curl_free);
  return encoded ? encoded.get() : "";
}

bool announce_and_sleep(std::chrono::seconds wait, const std::string& reason) {
  std::fputs(fmt::format("wgk: {}; trying again in {} s\n", reason, wait.count()).c_str(), stderr);
  const timespec duration{.tv_sec = wait.count()};
  return nanosleep(&duration, nullptr) == 0;
}

Client::Client(const Settings& settings, Pause pause)
    : settings_(settings),
      token_(Token::from_environment(settings.home)),
      pause_(std::move(pause)),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  if (curl == nullptr) {
    fail(ErrorCode::network, "libcurl could not start");
  }
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "wgk/" WGK_VERSION_STRING);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, max_redirects);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR,
                   settings.url.starts_with("https:") ? "https" : "http,https");
  const auto patience_seconds = static_cast<long>(settings.timeout.count());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
  if (!settings.certificates.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings.certificates.c_str());
  }
  if (!token_.secret.empty()) {
    // libcurl drops this when a redirect changes the scheme, the host or the port.
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token_.secret.c_str());
  }
}

std::optional<Failure> Client::try_once(std::string_view path) {
  CURL* curl = curl_.get();
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, fmt::format("{}/{}", settings_.url, path).c_str());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  const long status = status_of(curl);
  has_answered_ = has_answered_ || status != 0;

  const std::string url = fmt::format("{}/{}", settings_.endpoint, path);
  if (result != CURLE_OK && result != CURLE_HTTP_RETURNED_ERROR) {
    return Failure{fmt::format("cannot fetch {}: {}{}", url,
                               result == CURLE_PARTIAL_FILE ? "the download was cut off: " : "",
                               detail[0] == '\0' ? curl_easy_strerror(result) : detail.data()),
                   may_pass(result, has_answered_)};
  }
  if (status == 200 || status == 206) {
    return std::nullopt;
  }
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  return explain({.status = status,
                  .error_code = header(curl, "x-error-code"),
                  .error_message = header(curl, "x-error-message"),
                  .rate_limit = header(curl, "ratelimit"),
                  .retry_after = std::chrono::seconds(retry_after)},
                 url, token_);
}

void Client::pause_or_fail(const Failure& failure, std::size_t retries) {
  const std::chrono::seconds asked = failure.wait;
  // The server rounds its figure, so a second is added to it.
  if (!failure.may_pass || retries == backoff.size() || asked > longest_wait ||
      !pause_(asked > 0s ? asked + 1s : backoff[retries], failure.message)) {
    fail(ErrorCode::network, "{}{}", failure.message,
         asked > 0s ? fmt::format("; try again in {} s", asked.count()) : "");
  }
}

Download Client::get(std::string_view path, std::uint64_t max_bytes) {
  CURL* curl = curl_.get();
  choose(curl, {.may_compress = true});
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  for (std::size_t retries = 0;; ++retries) {
    Sink sink{.max_bytes = max_bytes};
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &sink);
    const std::optional<Failure> failure = try_once(path);
    if (!failure) {
      return {std::move(sink.body), first_header(curl, "x-repo-commit")};
    }
    if (sink.overflowed) {
      fail(ErrorCode::limit_exceeded, "{}/{} is over the limit of {} bytes", settings_.endpoint,
           path, max_bytes);
    }
    pause_or_fail(*failure, retries);
  }
}

std::optional<Description> Client::find(std::string_view path, bool is_required) {
  CURL* curl = curl_.get();
  choose(curl, {.headers_only = true});
  for (std::size_t retries = 0;; ++retries) {
    const std::optional<Failure> failure = try_once(path);
    const std::string etag = first_header(curl, "x-linked-etag");
    const std::string size = first_header(curl, "x-linked-size");
    // A file store's address may be signed for GET alone, and the redirect has said enough.
    if (!failure || (!etag.empty() && !size.empty())) {
      return described(curl, etag.empty() ? header(curl, "etag") : etag,
                       size.empty() ? header(curl, "content-length") : size);
    }
    if (failure->is_missing && !is_required) {
      return std::nullopt;
    }
    pause_or_fail(*failure, retries);
  }
}

void Client::resume(std::string_view path, Receiver& receiver) {
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, pass_on);
  std::uint64_t furthest = receiver.size();
  for (std::size_t retries = 0;; ++retries) {
    Stream stream{.curl = curl, .receiver = receiver};
    choose(curl, {.offset = receiver.size(), .stream = &stream});
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &stream);
    const std::optional<Failure> failure = try_once(path);
    choose(curl, {});
    if (stream.exception) {
      std::rethrow_exception(stream.exception);
    }
    if (!failure) {
      return;
    }
    if (receiver.size() > furthest) {
      furthest = receiver.size();
      retries = 0;
    }
    pause_or_fail(*failure, retries);
  }
}

}  // namespace wgk::hub
