#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "package/manifest.hpp"

namespace wgk::jinja {
class Template;
}

namespace wgk::package {

enum class CaseFile { tests, bench };

/// "test.json" or "bench.json"
std::string_view file_name(CaseFile kind);

class Source;

/// One operator, wherever it came from. Immutable, and safe to use from many threads.
class Package {
 public:
  explicit Package(std::unique_ptr<const Source> source);
  Package(const Package&) = delete;
  Package& operator=(const Package&) = delete;
  ~Package();

  /// "ai.onnx.Softmax"
  [[nodiscard]] const std::string& id() const { return manifest_.id; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  /// The manifest as a package stores it, with its variant families expanded.
  [[nodiscard]] Json manifest_json() const;

  /// Every `Pass::shader`, sorted.
  [[nodiscard]] std::vector<std::string> shader_names() const;
  /// A template with its includes spliced in. It is read, and parsed, at its first use.
  [[nodiscard]] const std::string& shader_text(std::string_view name) const;
  [[nodiscard]] const jinja::Template& shader(std::string_view name) const;

  /// The text of test.json or bench.json, if the package has one. A family's case files are joined,
  /// expanded and filtered, but may still leave out the types of outputs.
  [[nodiscard]] std::optional<std::string> cases(CaseFile kind) const;
  /// How many of the `cases` of its test.json, from the first, it has from its family.
  [[nodiscard]] std::size_t shared_tests() const;
  /// The same for all siblings, and empty outside a family.
  [[nodiscard]] std::string family() const;
  /// A file that a case names, from the package's or the family's folder. `where` begins the
  /// message for a path that leaves it.
  [[nodiscard]] std::string case_data(std::string_view path, std::string_view where) const;

  /// Base64 of a SHA-256 over the manifest and the templates: all that decides what runs.
  [[nodiscard]] std::string digest() const;
  /// Empty if the package states none.
  [[nodiscard]] std::string license() const;
  /// Whether it has a metadata.json, as opposed to being an author's source.
  [[nodiscard]] bool is_packed() const;

  /// Reads every file, checks every digest and parses every template. Throws at the first fault.
  void verify() const;

 private:
  struct Shader;
  [[nodiscard]] Shader& find_shader(std::string_view name) const;

  std::unique_ptr<const Source> source_;
  Manifest manifest_;
  std::map<std::string, std::unique_ptr<Shader>, std::less<>> shaders_;
};

using PackagePtr = std::shared_ptr<const Package>;

/// Whether a family's `extraTypes` are added to its operators.
enum class ExtraTypes { include, omit };

/// Loads a packed package (its root or its build/webgpu), a folder with a manifest.json and no
/// metadata, a family of one operator, or `family:Operator`.
PackagePtr load_folder(const std::filesystem::path& location,
                       ExtraTypes extra_types = ExtraTypes::include);

/// A package from files in memory, by name: manifest.json, templates, case files, and perhaps
/// metadata.json.
PackagePtr load_files(std::map<std::string, std::string> files);

/// `load_folder`, then `Package::verify`.
PackagePtr verify(const std::filesystem::path& location);

}  // namespace wgk::package
