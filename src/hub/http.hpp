#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hub/failure.hpp"
#include "hub/settings.hpp"

namespace wgk::hub {

std::string url_encode(std::string_view text);

struct Download {
  std::string body;
  std::string commit;  ///< The first x-repo-commit on the way, or empty.
};

/// What the server says of a file. The texts are empty where it says nothing.
struct Description {
  std::string commit;
  std::string etag;  ///< Without quotes.
  std::optional<std::uint64_t> size;
};

/// Where a large file goes, piece by piece. An exception from it ends the request.
class Receiver {
 public:
  virtual ~Receiver() = default;

  /// How much it holds, and so where a request starts.
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// For a server that sends the whole file when asked for the rest.
  virtual void clear() = 0;
  virtual void append(std::string_view bytes) = 0;
  /// Called about once a second or more, even if nothing arrives.
  virtual void tick() = 0;
};

/// Passes the time before another try. False gives the request up.
using Pause = std::function<bool(std::chrono::seconds wait, const std::string& reason)>;

/// Says why on standard error, and sleeps. A signal ends it, so that Ctrl-C reaches Python.
bool announce_and_sleep(std::chrono::seconds wait, const std::string& reason);

/// Fetches files from one endpoint, over one connection where it can.
class Client {
 public:
  explicit Client(const Settings& settings, Pause pause = announce_and_sleep);

  /// Follows redirects, and tries again after a fault that may pass. Throws unless the whole file
  /// arrives, and as soon as it passes `max_bytes`.
  Download get(std::string_view path, std::uint64_t max_bytes);

  /// Asks for the headers alone.
  Description describe(std::string_view path) { return find(path, true).value(); }
  /// The same, or nothing for a file that is neither there nor required.
  std::optional<Description> find(std::string_view path, bool is_required);
  /// Fetches what the receiver lacks. A try that brings bytes is not counted as a failure.
  void resume(std::string_view path, Receiver& receiver);

 private:
  /// Waits before another try, or throws the failure.
  void pause_or_fail(const Failure& failure, std::size_t retries);
  /// One request for `path`, into the sink that the handle has.
  std::optional<Failure> try_once(std::string_view path);

  Settings settings_;
  Token token_;
  Pause pause_;
  bool has_answered_ = false;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace wgk::hub
