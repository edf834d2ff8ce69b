#include "core/files.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <system_error>

#include "core/fail.hpp"
#include "core/names.hpp"

namespace wgk {
namespace {

namespace fs = std::filesystem;

// A huge folder must not hold up an error.
constexpr std::size_t most_neighbours = 4096;
constexpr int most_links = 40;

[[noreturn]] void cannot(std::string_view verb, const fs::path& path, std::string_view cause) {
  fail(ErrorCode::invalid_file, "cannot {} {}: {}", verb, path.string(), cause);
}

std::string last_error() { return std::generic_category().message(errno); }

void require_regular(std::string_view verb, const fs::path& path, fs::file_status status) {
  if (!fs::is_regular_file(status)) {
    cannot(verb, path, fs::is_directory(status) ? "it is a folder" : "it is not a regular file");
  }
}

/// The staged files of the whole process. The mutex is held to make, rename or remove one.
struct Staging {
  std::mutex mutex;
  std::set<fs::path> files;
};

Staging& staging() {
  // Never destroyed, because an interrupt may come while the process exits.
  static Staging& shared = *new Staging;  // NOLINT(*-avoid-non-const-global-variables)
  return shared;
}

std::ofstream create_staged(const fs::path& staged) {
  const std::scoped_lock lock(staging().mutex);
  staging().files.insert(staged);
  return std::ofstream(staged, std::ios::binary);
}

void remove_staged(const fs::path& staged) {
  const std::scoped_lock lock(staging().mutex);
  std::error_code ignored;
  fs::remove(staged, ignored);
  staging().files.erase(staged);
}

}  // namespace

std::string read_file(const fs::path& path, std::uint64_t max_bytes) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) {
    cannot("read", path, error.message() + path_suggestion(path));
  }
  require_regular("read", path, status);
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) {
    cannot("read", path, error.message());
  }
  if (size > max_bytes) {
    fail(ErrorCode::limit_exceeded, "{} has {} bytes, over the limit of {}", path.string(), size,
         max_bytes);
  }
  std::string contents(size, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(contents.data(), static_cast<std::streamsize>(size))) {
    cannot("read", path, stream.eof() ? "it is shorter than its size says" : last_error());
  }
  return contents;
}

std::string path_suggestion(const fs::path& path) {
  const fs::path named = path.has_filename() ? path : path.parent_path();
  const fs::path name = named.filename();
  std::error_code error;
  std::vector<std::string> neighbours;
  for (fs::directory_iterator entry(fs::path(".") / named.parent_path(), error), end;
       entry != end && neighbours.size() < most_neighbours; entry.increment(error)) {
    if (entry->path().filename() != name) {
      neighbours.push_back(entry->path().filename().string());
    }
  }
  std::ranges::sort(neighbours);
  return suggestion(name.string(), neighbours);
}

fs::path destination_of(const fs::path& path) {
  // Writing through a link keeps the link, also where its target is yet to be made.
  std::error_code error;
  fs::path destination = fs::weakly_canonical(fs::absolute(path, error), error);
  std::error_code absent;
  for (int links = 0; !error && fs::is_symlink(destination, absent); ++links) {
    if (links == most_links) {
      cannot("write", path, "its links form a cycle");
    }
    destination =
        fs::weakly_canonical(destination.parent_path() / fs::read_symlink(destination), error);
  }
  if (error || !destination.has_filename()) {
    cannot("write", path, error ? error.message() : "it names no file");
  }
  return destination;
}

StagedFiles::~StagedFiles() {
  for (const Entry& entry : entries_) {
    remove_staged(entry.staged);
  }
}

void StagedFiles::add(const fs::path& path, std::span<const std::string_view> parts) {
  const fs::path destination = destination_of(path);
  if (std::ranges::count(entries_, destination, &Entry::destination) != 0) {
    cannot("write", path, "it is named twice");
  }
  std::error_code error;
  const fs::file_status existing = fs::status(destination, error);
  if (fs::exists(existing)) {
    require_regular("write", path, existing);
    // A rename asks only the folder's permission.
    if ((existing.permissions() & fs::perms::owner_write) == fs::perms::none) {
      cannot("write", path, "it is read-only");
    }
  }

  std::random_device random;
  const fs::path staged =
      destination.parent_path() / fmt::format(".wgk-{:08x}{:08x}.tmp", random(), random());
  std::ofstream stream = create_staged(staged);
  if (stream && fs::exists(existing)) {
    fs::permissions(staged, existing.permissions(), error);
  }
  for (const std::string_view part : parts) {
    stream.write(part.data(), static_cast<std::streamsize>(part.size()));
  }
  stream.close();
  if (!stream) {
    const std::string cause = last_error();
    remove_staged(staged);
    cannot("write", path, cause);
  }
  entries_.push_back({staged, destination});
}

void StagedFiles::add(const fs::path& path, std::string_view contents) {
  add(path, std::span(&contents, 1));
}

void StagedFiles::commit() {
  const std::scoped_lock lock(staging().mutex);
  for (const Entry& entry : entries_) {
    std::error_code error;
    fs::rename(entry.staged, entry.destination, error);
    if (error) {
      cannot("write", entry.destination, error.message());
    }
    staging().files.erase(entry.staged);
  }
  entries_.clear();
}

void StagedFiles::abandon_all() {
  staging().mutex.lock();
  for (const fs::path& staged : staging().files) {
    std::error_code ignored;
    fs::remove(staged, ignored);
  }
}

}  // namespace wgk
