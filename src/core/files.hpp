#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wgk {

/// A whole regular file. One larger than `max_bytes` is refused before it is read.
std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes);

/// For a path that does not exist, `; did you mean "logits.npy"?` if its folder holds a near name.
std::string path_suggestion(const std::filesystem::path& path);

/// The file that writing to `path` makes or replaces: an absolute path, with every link followed.
std::filesystem::path destination_of(const std::filesystem::path& path);

/// Writes files beside their destinations and renames them into place on `commit`.
/// Without a commit, every destination stays as it was.
class StagedFiles {
 public:
  StagedFiles() = default;
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles();

  /// The file's contents are the concatenation of `parts`.
  void add(const std::filesystem::path& path, std::span<const std::string_view> parts);
  void add(const std::filesystem::path& path, std::string_view contents);
  void commit();

  /// For a process about to end: waits for a commit in progress, removes every thread's staged
  /// files, and blocks all later staging for ever.
  static void abandon_all();

 private:
  struct Entry {
    std::filesystem::path staged;
    std::filesystem::path destination;
  };
  std::vector<Entry> entries_;
};

}  // namespace wgk
