#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wgk::package {

/// Read-only files under one root, which no path can leave. Paths come from `resolve_path`.
class Tree {
 public:
  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  virtual ~Tree() = default;

  [[nodiscard]] virtual bool has(std::string_view path) const = 0;
  [[nodiscard]] virtual std::string read(std::string_view path, std::uint64_t max_bytes) const = 0;
  /// The path as messages show it.
  [[nodiscard]] virtual std::string show(std::string_view path) const = 0;
  /// The folders directly under the root, sorted.
  [[nodiscard]] virtual std::vector<std::string> folders() const = 0;
};

using TreePtr = std::shared_ptr<const Tree>;

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

/// The files of kernels/. The build generates its definition.
std::span<const EmbeddedFile> embedded_kernels();

/// One of those, which must exist.
std::string_view embedded_text(std::string_view path);

TreePtr embedded_tree();
TreePtr disk_tree(const std::filesystem::path& root);
TreePtr memory_tree(std::map<std::string, std::string> files);

/// Segments of `[A-Za-z0-9._-]+` joined by `/`, none of them `.` or `..`.
bool is_package_path(std::string_view path);
bool is_template_name(std::string_view path);

/// `path` as seen from `folder`, both inside a tree. A path that leaves the tree is refused, in a
/// message that begins with `where`.
std::string resolve_path(std::string_view folder, std::string_view path, std::string_view where);

}  // namespace wgk::package
