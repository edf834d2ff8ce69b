#include "hub/cache.hpp"

#include "core/fail.hpp"
#include "core/files.hpp"
#include "package/package.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;

// A new layout takes a new name, so that releases can share HF_HOME.
constexpr const char* layout = "wgk/v1";

void write_files(const fs::path& folder, const Files& files) {
  StagedFiles staged;
  for (const auto& [name, contents] : files) {
    const fs::path path = folder / name;
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) {
      fail(ErrorCode::invalid_file, "cannot make the folder {}: {}; HF_HOME moves the cache",
           path.parent_path().string(), error.message());
    }
    staged.add(path, contents);
  }
  staged.commit();
}

}  // namespace

Cache::Cache(const fs::path& home, const Repository& repository)
    : root_(home / layout / repository.org / repository.name), revision_(repository.revision) {}

std::optional<std::string> Cache::commit() const {
  if (is_commit(revision_)) {
    return revision_;
  }
  try {
    const std::string recorded = read_file(root_ / "refs" / revision_, 40);
    return is_commit(recorded) ? std::optional(recorded) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Snapshot> Cache::find(const std::string& commit) const {
  const fs::path folder = root_ / "snapshots" / commit;
  // Without its metadata, a folder would pass as an author's source, which has no digests.
  if (std::error_code ignored; !fs::exists(folder / "build/webgpu/metadata.json", ignored)) {
    return std::nullopt;
  }
  try {
    package::verify(folder);
    return Snapshot{folder, commit};
  } catch (const Error&) {
    return std::nullopt;
  }
}

Snapshot Cache::store(const std::string& commit, const Files& files) const {
  const fs::path folder = root_ / "snapshots" / commit;
  write_files(folder / "build/webgpu", files);
  return {folder, commit};
}

void Cache::pin(const std::string& commit) const {
  if (this->commit() != commit) {
    write_files(root_ / "refs", {{revision_, commit}});
  }
}

}  // namespace wgk::hub
