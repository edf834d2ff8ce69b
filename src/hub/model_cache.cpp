#include "hub/model_cache.hpp"

#include "core/fail.hpp"
#include "core/files.hpp"
#include "hub/repository.hpp"

namespace wgk::hub {

namespace fs = std::filesystem;

ModelCache::ModelCache(const Settings& settings, const ModelName& name) : revision_(name.revision) {
  const std::string folder = fmt::format("models--{}--{}", name.org, name.name);
  folder_ = settings.models / folder;
  locks_ = settings.models / ".locks" / folder;
}

std::optional<std::string> ModelCache::commit() const {
  return is_commit(revision_) ? revision_ : recorded_commit(folder_ / "refs" / revision_);
}

void ModelCache::pin(const std::string& commit) const {
  if (this->commit() == commit) {
    return;
  }
  const fs::path file = folder_ / "refs" / revision_;
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  try {
    StagedFiles staged;
    staged.add(file, commit);
    staged.commit();
  } catch (const Error&) {
    // A read-only cache that holds the files still serves.
    return;
  }
}

fs::path ModelCache::snapshot(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

Blob ModelCache::blob(const std::string& etag, std::uint64_t size) const {
  return {folder_ / "blobs" / etag, locks_ / (etag + ".lock"), etag, size};
}

void link(const fs::path& file, const Blob& blob) {
  fs::create_directories(file.parent_path());
  const fs::path target = blob.path.lexically_relative(file.parent_path());
  std::error_code error;
  // Another process may have made the link, and be reading through it.
  if (fs::read_symlink(file, error) == target) {
    return;
  }
  fs::remove(file);
  fs::create_symlink(target, file, error);
  // On a file system without links, the snapshot holds the file itself.
  if (error && error != std::errc::file_exists) {
    fs::rename(blob.path, file);
  }
}

}  // namespace wgk::hub
