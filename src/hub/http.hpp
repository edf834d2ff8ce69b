#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "hub/settings.hpp"

namespace wgk::hub {

std::string url_encode(std::string_view text);

struct Download {
  std::string body;
  std::string commit;  ///< The first x-repo-commit on the way, or empty.
};

/// Fetches files from one endpoint, over one connection where it can.
class Client {
 public:
  explicit Client(const Settings& settings);

  /// Follows redirects, and waits out a short spell of rate limiting. Throws unless the whole file
  /// arrives, and as soon as it passes `max_bytes`.
  Download get(std::string_view path, std::uint64_t max_bytes);

 private:
  struct Attempt;
  Attempt try_once(const std::string& url, std::uint64_t max_bytes);
  [[nodiscard]] std::string advice(long status) const;

  std::string endpoint_;
  bool has_token_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace wgk::hub
