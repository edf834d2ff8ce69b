#include "package/tree.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "package/limits.hpp"
#include "package/node.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;

class DiskTree final : public Tree {
 public:
  explicit DiskTree(fs::path root) : shown_(std::move(root)) {
    std::error_code error;
    root_ = fs::canonical(shown_, error);
    if (error || !fs::is_directory(root_, error)) {
      fail(ErrorCode::invalid_file, "cannot open the folder {}: {}", shown_.string(),
           error ? error.message() + path_suggestion(shown_) : "it is a file");
    }
  }

  [[nodiscard]] bool has(std::string_view path) const override {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(root_ / path, ignored));
  }

  [[nodiscard]] std::string read(std::string_view path, std::uint64_t max_bytes) const override {
    std::error_code error;
    const fs::path real = fs::canonical(root_ / path, error);
    if (error) {
      std::error_code ignored;
      const fs::path wanted = fs::weakly_canonical(root_ / path, ignored);
      fail(ErrorCode::invalid_package, "cannot read {}: {}{}", show(path), error.message(),
           is_inside(wanted) ? path_suggestion(wanted) : "");
    }
    if (!is_inside(real)) {
      fail(ErrorCode::invalid_package, "{} is a link that leaves the folder {}", show(path),
           shown_.string());
    }
    return read_file(real, max_bytes);
  }

  [[nodiscard]] std::string show(std::string_view path) const override {
    return (shown_ / path).lexically_normal().string();
  }

  [[nodiscard]] std::vector<std::string> folders() const override {
    std::set<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(root_, error), end; entry != end; entry.increment(error)) {
      if (std::error_code ignored; entry->is_directory(ignored)) {
        names.insert(entry->path().filename().string());
      }
    }
    if (error) {
      fail(ErrorCode::invalid_file, "cannot list {}: {}", shown_.string(), error.message());
    }
    return {names.begin(), names.end()};
  }

 private:
  [[nodiscard]] bool is_inside(const fs::path& real) const {
    return std::ranges::mismatch(root_, real).in1 == root_.end();
  }

  fs::path shown_;
  fs::path root_;
};

class MemoryTree final : public Tree {
 public:
  explicit MemoryTree(std::map<std::string, std::string> files) : owned_(std::move(files)) {
    files_.insert(owned_.begin(), owned_.end());
  }

  MemoryTree(std::span<const EmbeddedFile> files, std::string shown) : shown_(std::move(shown)) {
    for (const EmbeddedFile& file : files) {
      files_.emplace(file.path, file.text);
    }
  }

  [[nodiscard]] bool has(std::string_view path) const override { return files_.contains(path); }

  [[nodiscard]] std::string read(std::string_view path, std::uint64_t max_bytes) const override {
    const auto file = files_.find(path);
    if (file == files_.end()) {
      fail(ErrorCode::invalid_package, "cannot read {}: no such file", show(path));
    }
    if (file->second.size() > max_bytes) {
      fail(ErrorCode::limit_exceeded, "{} has {} bytes, over the limit of {}", show(path),
           file->second.size(), max_bytes);
    }
    return std::string(file->second);
  }

  [[nodiscard]] std::string show(std::string_view path) const override {
    return shown_ + std::string(path);
  }

  [[nodiscard]] std::vector<std::string> folders() const override {
    std::set<std::string_view> names;
    for (const auto& [path, text] : files_) {
      if (const std::size_t slash = path.find('/'); slash != std::string::npos) {
        names.insert(path.substr(0, slash));
      }
    }
    return {names.begin(), names.end()};
  }

 private:
  std::string shown_;
  std::map<std::string, std::string> owned_;
  std::map<std::string_view, std::string_view> files_;
};

}  // namespace

std::string_view embedded_text(std::string_view path) {
  return std::ranges::find(embedded_kernels(), path, &EmbeddedFile::path)->text;
}

TreePtr embedded_tree() {
  static const TreePtr tree = std::make_shared<MemoryTree>(embedded_kernels(), "kernels/");
  return tree;
}

TreePtr disk_tree(const fs::path& root) { return std::make_shared<DiskTree>(root); }

TreePtr memory_tree(std::map<std::string, std::string> files) {
  return std::make_shared<MemoryTree>(std::move(files));
}

bool is_package_path(std::string_view path) {
  const std::size_t slash = path.find('/');
  const std::string_view first = path.substr(0, slash);
  const auto allowed = [](char c) { return is_word_character(c) || c == '.' || c == '-'; };
  return path.size() <= limits::name_bytes && !first.empty() && first != "." && first != ".." &&
         std::ranges::all_of(first, allowed) &&
         (slash == std::string::npos || is_package_path(path.substr(slash + 1)));
}

bool is_template_name(std::string_view path) {
  return path.ends_with(".wgsl") || path.ends_with(".wgsl.jinja");
}

std::string resolve_path(std::string_view folder, std::string_view path, std::string_view where) {
  if (path.empty() || path.size() > limits::name_bytes || path.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_package, "{}: {:.200?} is not a file name", where, path);
  }
  const fs::path resolved = (fs::path(folder) / path).lexically_normal();
  if (resolved.has_root_path() || *resolved.begin() == "..") {
    fail(ErrorCode::invalid_package, "{}: {:?} leaves the package's folder", where, path);
  }
  return resolved.generic_string();
}

}  // namespace wgk::package
