#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "hub/blob.hpp"
#include "hub/model_name.hpp"
#include "hub/settings.hpp"

namespace wgk::hub {

/// One repository's part of huggingface_hub's cache.
class ModelCache {
 public:
  ModelCache(const Settings& settings, const ModelName& name);

  /// The commit that the revision stood for when it was last fetched.
  [[nodiscard]] std::optional<std::string> commit() const;
  /// Makes the revision stand for a commit, if the cache can be written.
  void pin(const std::string& commit) const;

  [[nodiscard]] std::filesystem::path snapshot(const std::string& commit) const;
  [[nodiscard]] Blob blob(const std::string& etag, std::uint64_t size) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
  std::string revision_;
};

/// Makes a snapshot's file stand for a blob, by a relative link.
void link(const std::filesystem::path& file, const Blob& blob);

}  // namespace wgk::hub
