#include "hub/blob.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <boost/hash2/sha1.hpp>
#include <boost/hash2/sha2.hpp>
#include <cerrno>
#include <chrono>
#include <thread>

#include "core/fail.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;
using Report = std::function<void(std::uint64_t done)>;

class File {
 public:
  // The mode lets a group share a cache, as huggingface_hub's does.
  explicit File(fs::path path)
      : path_(std::move(path)),
        descriptor_(checked(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664))) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  template <class Result>
  Result checked(Result result) const {
    if (result < 0) {
      throw fs::filesystem_error("", path_, std::error_code(errno, std::generic_category()));
    }
    return result;
  }

 private:
  fs::path path_;
  int descriptor_;
};

// Every writer puts the same bytes at the same offsets, so a lock that a network file system
// ignores costs only time.
class PartialBlob : public Receiver {
 public:
  PartialBlob(const Blob& blob, const fs::path& path, const Report& report)
      : blob_(blob), file_(path), report_(report), size_(fs::file_size(path)) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }

  void clear() override {
    file_.checked(ftruncate(file_.descriptor(), 0));
    size_ = 0;
  }

  void append(std::string_view bytes) override {
    if (size_ + bytes.size() > blob_.size) {
      clear();
      fail(ErrorCode::network, "the server sent more than the {} bytes that it announced",
           blob_.size);
    }
    while (!bytes.empty()) {
      const auto count = static_cast<std::size_t>(file_.checked(
          pwrite(file_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(size_))));
      bytes.remove_prefix(count);
      size_ += count;
    }
  }

  // The total is kept for the end, so that it is reported once.
  void tick() override { report_(std::min(size_, std::max<std::uint64_t>(blob_.size, 1) - 1)); }

  /// Whether it is the file that the server described. A mirror's etag may be no hash at all.
  bool is_sound() {
    const std::string& etag = blob_.etag;
    const bool is_hex = etag.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (size_ != blob_.size) {
      return false;
    }
    if (is_hex && etag.size() == 64) {
      return digest<boost::hash2::sha2_256>("") == etag;
    }
    if (is_hex && etag.size() == 40) {
      return digest<boost::hash2::sha1_160>(fmt::format("blob {}{}", size_, '\0')) == etag;
    }
    return true;
  }

  void flush() { file_.checked(fsync(file_.descriptor())); }

 private:
  template <class Hasher>
  std::string digest(std::string_view prefix) {
    Hasher hasher;
    hasher.update(prefix.data(), prefix.size());
    std::string buffer(std::size_t{4} << 20, '\0');
    off_t offset = 0;
    while (const ssize_t count =
               file_.checked(pread(file_.descriptor(), buffer.data(), buffer.size(), offset))) {
      hasher.update(buffer.data(), static_cast<std::size_t>(count));
      offset += count;
      tick();
    }
    return to_string(hasher.result());
  }

  const Blob& blob_;
  File file_;
  const Report& report_;
  std::uint64_t size_;
};

}  // namespace

bool has_size(const fs::path& file, std::uint64_t size) {
  std::error_code error;
  return fs::file_size(file, error) == size && !error;
}

void download(Client& client, const std::string& address, const Blob& blob,
              const Report& progress) {
  fs::create_directories(blob.lock.parent_path());
  fs::create_directories(blob.path.parent_path());
  const File lock(blob.lock);
  // Polling lets the callback cancel the wait. A file system without locks goes on without one.
  while (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    progress(0);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (!has_size(blob.path, blob.size)) {
    const fs::path unfinished = blob.path.string() + ".incomplete";
    PartialBlob partial(blob, unfinished, progress);
    // What an earlier process left may be damaged, so it earns a second try from the start.
    for (bool is_fresh = partial.size() == 0;; is_fresh = true) {
      if (partial.size() < blob.size) {
        client.resume(address, partial);
      }
      if (partial.is_sound()) {
        break;
      }
      if (is_fresh) {
        fs::remove(unfinished);
        fail(ErrorCode::network,
             "the download is damaged: its {} bytes are not the {} with the hash {}",
             partial.size(), blob.size, blob.etag);
      }
      partial.clear();
    }
    partial.flush();
    fs::rename(unfinished, blob.path);
  }
  progress(blob.size);
}

}  // namespace wgk::hub
