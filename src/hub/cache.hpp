#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "hub/repository.hpp"
#include "wgk/hub.hpp"

namespace wgk::hub {

/// A package's files, by their paths under build/webgpu.
using Files = std::map<std::string, std::string>;

/// One repository's part of the cache. It needs no lock: each file arrives by a rename, a snapshot
/// counts only if all its digests hold, and a revision's record is written after its snapshot.
class Cache {
 public:
  Cache(const std::filesystem::path& home, const Repository& repository);

  /// The commit that the revision stood for when it was last pulled.
  [[nodiscard]] std::optional<std::string> commit() const;
  /// None if the snapshot is absent, unfinished or damaged.
  [[nodiscard]] std::optional<Snapshot> find(const std::string& commit) const;

  Snapshot store(const std::string& commit, const Files& files) const;
  /// Makes the revision stand for a stored commit.
  void pin(const std::string& commit) const;

 private:
  std::filesystem::path root_;
  std::string revision_;
};

}  // namespace wgk::hub
