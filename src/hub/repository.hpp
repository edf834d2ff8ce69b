#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace wgk::hub {

/// `org/name@revision`. Each part is safe as one segment of a path or a URL.
struct Repository {
  std::string org;
  std::string name;
  std::string revision;  ///< URL-encoded.

  /// None for text of any other form.
  static std::optional<Repository> parse(std::string_view text);
};

/// Forty lower-case hexadecimal digits.
bool is_commit(std::string_view text);

/// The commit that a file under `refs` holds. None if it is absent or damaged.
std::optional<std::string> recorded_commit(const std::filesystem::path& file);

}  // namespace wgk::hub
