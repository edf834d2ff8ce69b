#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "package/manifest.hpp"

namespace wgk::package {

/// A metadata.json whose own rules hold.
struct Metadata {
  std::string file;  ///< As messages name it.
  std::string name;
  std::string license;
  std::map<std::string, std::string, std::less<>> digests;
  std::map<std::string, std::set<std::string>> variants;  ///< The templates of each.

  /// Refuses a manifest with another name, other variants or unlisted templates.
  void check_manifest(const Manifest& manifest) const;
  /// Refuses a file that is not listed or has another digest. Messages call it `shown`.
  void check_file(std::string_view path, std::string_view contents, std::string_view shown) const;
};

Metadata parse_metadata(std::string_view text, std::string_view file);

}  // namespace wgk::package
