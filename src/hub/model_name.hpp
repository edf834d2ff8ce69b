#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wgk::hub {

/// `ORG/NAME[@REVISION]:PATH`. No part can lead out of a folder that it is appended to.
struct ModelName {
  std::string org;
  std::string name;
  std::string revision;
  std::string path;

  /// None for text of any other form.
  static std::optional<ModelName> parse(std::string_view text);
  /// The same, where `:PATH` may be left out.
  static std::optional<ModelName> parse_repository(std::string_view text);

  /// Where the server has a file of this repository.
  [[nodiscard]] std::string address(std::string_view at_revision, std::string_view file) const;
};

/// Names between slashes, none of them empty, `.` or `..`.
bool is_inner_path(std::string_view path);

}  // namespace wgk::hub
