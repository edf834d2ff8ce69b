#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hub/repository.hpp"
#include "hub/settings.hpp"
#include "wgk/hub.hpp"

namespace wgk::hub {

/// A package's files, by their paths under build/webgpu.
using Files = std::map<std::string, std::string>;

/// The part of the cache for one repository of one endpoint. It needs no lock: each file arrives by
/// a rename, a snapshot counts only if all its digests hold, and a revision's record is written
/// after its snapshot.
class Cache {
 public:
  /// Whether to read layout v1 too, where it may stand for the endpoint.
  enum class OldLayout { ignore, read };

  Cache(const Settings& settings, const Repository& repository, OldLayout old_layout);

  /// The commit that the revision stood for when it was last pulled.
  [[nodiscard]] std::optional<std::string> commit() const;
  /// None if the snapshot is absent, unfinished or damaged.
  [[nodiscard]] std::optional<Snapshot> find(const std::string& commit) const;

  Snapshot store(const std::string& commit, const Files& files) const;
  /// Makes the revision stand for a stored commit.
  void pin(const std::string& commit) const;

 private:
  std::vector<std::filesystem::path> roots_;  ///< Read in this order. Only the first is written.
  std::string revision_;
};

}  // namespace wgk::hub
