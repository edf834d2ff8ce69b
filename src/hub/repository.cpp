#include "hub/repository.hpp"

#include "core/files.hpp"
#include "hub/http.hpp"
#include "package/tree.hpp"
#include "wgk/error.hpp"

namespace wgk::hub {

std::optional<Repository> Repository::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  const std::string_view path = text.substr(0, at);
  const std::size_t slash = path.find('/');
  if (at == std::string_view::npos || slash == std::string_view::npos || slash != path.rfind('/') ||
      !package::is_package_path(path)) {
    return std::nullopt;
  }
  constexpr std::size_t longest_file_name = 255;
  const std::string revision = url_encode(text.substr(at + 1));
  if (revision.empty() || revision.starts_with('.') || revision.size() > longest_file_name) {
    return std::nullopt;
  }
  return Repository{std::string(path.substr(0, slash)), std::string(path.substr(slash + 1)),
                    revision};
}

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::string> recorded_commit(const std::filesystem::path& file) {
  try {
    const std::string recorded = read_file(file, 40);
    return is_commit(recorded) ? std::optional(recorded) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace wgk::hub
