#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "hub/settings.hpp"

namespace wgk::hub {

/// A request that brought no file.
struct Failure {
  std::string message;
  bool may_pass = false;        ///< Another try could succeed.
  std::chrono::seconds wait{};  ///< What the server asked for, or zero.
  bool is_missing = false;      ///< The server has no such file.
};

/// The status and headers of an answer that is not the file.
struct Refusal {
  long status = 0;
  std::string error_code;
  std::string error_message;
  std::string rate_limit;
  std::chrono::seconds retry_after{};
};

/// What the Hub means by a refusal, and what the user can do about it.
Failure explain(const Refusal& refusal, std::string_view url, const Token& token);

}  // namespace wgk::hub
