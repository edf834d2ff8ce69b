#include "hub/cache.hpp"

#include <fmt/ranges.h>

#include <span>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "package/digest.hpp"
#include "package/package.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;

// A URL can be too long for a folder's name.
std::string folder_name(std::string_view endpoint) {
  const auto digest = package::sha256(endpoint);
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(16), ""));
}

void write_files(const fs::path& folder, const Files& files) {
  StagedFiles staged;
  for (const auto& [name, contents] : files) {
    const fs::path path = folder / name;
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) {
      fail(ErrorCode::invalid_file, "cannot make the folder {}: {}; HF_HUB_CACHE moves the cache",
           path.parent_path().string(), error.message());
    }
    staged.add(path, contents);
  }
  staged.commit();
}

bool is_sound(const fs::path& folder) {
  // Without its metadata, a folder would pass as an author's source, which has no digests.
  if (std::error_code ignored; !fs::exists(folder / "build/webgpu/metadata.json", ignored)) {
    return false;
  }
  try {
    package::verify(folder);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

// A new layout takes a new name, so that releases can share a cache.
Cache::Cache(const Settings& settings, const Repository& repository, OldLayout old_layout)
    : revision_(repository.revision) {
  const fs::path name = fs::path(repository.org) / repository.name;
  roots_.push_back(settings.cache / "wgk/v2" / folder_name(settings.endpoint) / name);
  // v1 does not say which server its packages came from.
  if (old_layout == OldLayout::read && (settings.is_offline() || settings.has_default_endpoint())) {
    roots_.push_back(settings.home / "wgk/v1" / name);
  }
}

std::optional<std::string> Cache::commit() const {
  if (is_commit(revision_)) {
    return revision_;
  }
  for (const fs::path& root : roots_) {
    // A damaged record must not uncover an older one.
    if (std::error_code ignored; fs::exists(root / "refs" / revision_, ignored)) {
      return recorded_commit(root / "refs" / revision_);
    }
  }
  return std::nullopt;
}

std::optional<Snapshot> Cache::find(const std::string& commit) const {
  for (const fs::path& root : roots_) {
    if (const fs::path folder = root / "snapshots" / commit; is_sound(folder)) {
      return Snapshot{folder, commit};
    }
  }
  return std::nullopt;
}

Snapshot Cache::store(const std::string& commit, const Files& files) const {
  const fs::path folder = roots_.front() / "snapshots" / commit;
  write_files(folder / "build/webgpu", files);
  return {folder, commit};
}

void Cache::pin(const std::string& commit) const {
  const fs::path refs = roots_.front() / "refs";
  if (!is_commit(revision_) && recorded_commit(refs / revision_) != commit) {
    write_files(refs, {{revision_, commit}});
  }
}

}  // namespace wgk::hub
