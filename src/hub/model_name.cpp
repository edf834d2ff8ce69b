#include "hub/model_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "hub/http.hpp"
#include "package/tree.hpp"

namespace wgk::hub {

std::optional<ModelName> ModelName::parse(std::string_view text) {
  return text.find(':') == std::string_view::npos ? std::nullopt : parse_repository(text);
}

std::optional<ModelName> ModelName::parse_repository(std::string_view text) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  const std::size_t at = std::min(text.find('@'), colon);
  const std::string_view repository = text.substr(0, at);
  const std::string_view revision = at == colon ? "main" : text.substr(at + 1, colon - at - 1);
  const std::string_view path = text.substr(std::min(colon + 1, text.size()));
  if (std::ranges::count(repository, '/') != 1 || !package::is_package_path(repository) ||
      !is_inner_path(revision) || (colon < text.size() && !is_inner_path(path))) {
    return std::nullopt;
  }
  const std::size_t slash = repository.find('/');
  return ModelName{std::string(repository.substr(0, slash)),
                   std::string(repository.substr(slash + 1)), std::string(revision),
                   std::string(path)};
}

std::string ModelName::address(std::string_view at_revision, std::string_view file) const {
  std::string text = fmt::format("{}/{}/resolve/{}", org, name, url_encode(at_revision));
  for (const std::filesystem::path& part : std::filesystem::path(file)) {
    text += '/' + url_encode(part.string());
  }
  return text;
}

bool is_inner_path(std::string_view path) {
  const std::string padded = fmt::format("/{}/", path);
  const auto has = [&](std::string_view part) { return padded.find(part) != std::string::npos; };
  return !has("//") && !has("/./") && !has("/../") &&
         std::ranges::none_of(path, [](unsigned char c) { return c < ' ' || c == '\\'; });
}

}  // namespace wgk::hub
