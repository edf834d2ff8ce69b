#include "hub/failure.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>

namespace wgk::hub {
namespace {

// RateLimit reads like `"api";r=0;t=55`: r requests remain for the next t seconds. It comes with
// every answer, so it explains a refusal only if none remain.
std::optional<std::chrono::seconds> time_to_reset(std::string rate_limit) {
  std::erase(rate_limit, ' ');
  constexpr std::string_view spent = ";r=0;t=";
  const std::size_t at = rate_limit.find(spent);
  std::uint32_t seconds = 0;
  if (at == std::string::npos || std::from_chars(rate_limit.data() + at + spent.size(),
                                                 rate_limit.data() + rate_limit.size(), seconds)
                                         .ec != std::errc()) {
    return std::nullopt;
  }
  return std::chrono::seconds(seconds);
}

std::string access_advice(const Token& token) {
  if (token.withheld) {
    return "HF_HUB_DISABLE_IMPLICIT_TOKEN is set, so no token was sent";
  }
  if (token.secret.empty()) {
    return "for access, set HF_TOKEN or run `hf auth login`";
  }
  return fmt::format("{} is not valid, or gives no access to this repository", token.source);
}

std::string advice(const Refusal& refusal, const Token& token) {
  const std::string& code = refusal.error_code;
  if (code == "RevisionNotFound") {
    return "the repository has no such revision";
  }
  if (code == "EntryNotFound") {
    return "this revision has no such file";
  }
  if (code == "GatedRepo") {
    return "the repository is gated: ask for access on its page; " + access_advice(token);
  }
  if (code == "EgressLimitReached") {
    return "the account has used up its download allowance";
  }
  // The Hub answers a stranger alike for a private repository and for one that is not there.
  if (code == "RepoNotFound" || refusal.status == 401) {
    return "the repository may be missing or private; " + access_advice(token);
  }
  switch (refusal.status) {
    case 403:
      return "access is denied; " + access_advice(token);
    case 404:
      return "there is no such repository, revision or file";
    case 429:
      return "too many requests";
    default:
      return "the server did not send the file";
  }
}

}  // namespace

Failure explain(const Refusal& refusal, std::string_view url, const Token& token) {
  const long status = refusal.status;
  std::string message = fmt::format("HTTP {} for {}: {}", status, url, advice(refusal, token));
  if (!refusal.error_message.empty()) {
    message += fmt::format("; the server says {:?}", refusal.error_message.substr(0, 300));
  }
  const auto reset = status == 429 ? time_to_reset(refusal.rate_limit) : std::nullopt;
  return {.message = message,
          .may_pass =
              status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504),
          .wait = reset.value_or(refusal.retry_after),
          .is_missing = status == 404 &&
                        (refusal.error_code.empty() || refusal.error_code == "EntryNotFound")};
}

}  // namespace wgk::hub
