#include "cli/update_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace wgk::cli {

// The folder is locked, because the file is replaced, and a lock file would stay behind.
UpdateLock::UpdateLock(const std::filesystem::path& file)
    : folder_(open(destination_of(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
  if (folder_ < 0 || flock(folder_, LOCK_EX) != 0) {
    const std::string cause = std::generic_category().message(errno);
    close(folder_);
    fail(ErrorCode::invalid_file, "cannot lock the folder of {}: {}", file.string(), cause);
  }
}

UpdateLock::~UpdateLock() { close(folder_); }

}  // namespace wgk::cli
