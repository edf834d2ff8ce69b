#pragma once

#include <filesystem>

namespace wgk::cli {

/// Keeps other wgk processes from updating a file between this one's reading and replacing it.
class UpdateLock {
 public:
  /// Waits for its turn. The file need not exist.
  explicit UpdateLock(const std::filesystem::path& file);
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;
  ~UpdateLock();

 private:
  int folder_;
};

}  // namespace wgk::cli
