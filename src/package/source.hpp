#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "jinja/source.hpp"
#include "package/package.hpp"
#include "package/readers.hpp"
#include "package/tree.hpp"

namespace wgk::package {

/// Where a package's files come from.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] virtual const ManifestFile& manifest() const = 0;
  [[nodiscard]] virtual jinja::Source shader(std::string_view name) const = 0;
  [[nodiscard]] virtual std::optional<std::string> cases(CaseFile kind,
                                                         const Manifest& manifest) const = 0;
  [[nodiscard]] virtual std::size_t shared_tests(const Manifest& /*manifest*/) const { return 0; }
  [[nodiscard]] virtual std::string family() const { return {}; }
  [[nodiscard]] virtual std::string case_data(std::string_view path,
                                              std::string_view where) const = 0;
  /// Empty if none is stated.
  [[nodiscard]] virtual std::string license() const = 0;
  /// Whether it has a metadata.json.
  [[nodiscard]] virtual bool is_packed() const { return false; }
  /// Checks the source's own records against the manifest.
  virtual void check(const Manifest& /*manifest*/) const {}
  /// Checks the files that no call reads.
  virtual void verify() const {}
};

/// The manifest.json at the root of `tree`, held to the metadata.json beside it if there is one.
std::unique_ptr<const Source> flat_source(TreePtr tree);

/// Reads a file of a package, by its path in the tree.
using ReadFile = std::function<std::string(const std::string& path)>;
/// The path that an include which does not start with `.` stands for.
using NameInclude = std::function<std::string(std::string_view name, std::string_view includer)>;

/// The path under kernels/ that an include such as "wgk/elements" stands for. Empty for other
/// names.
std::string public_template(std::string_view name);

/// The template at `path` with its includes spliced in. "wgk/NAME" is one of wgk's own public
/// templates, unless the tree has a file for that name.
jinja::Source splice_template(const Tree& tree, const std::string& path, const ReadFile& read,
                              const NameInclude& name_include);

}  // namespace wgk::package
