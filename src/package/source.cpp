#include "package/source.hpp"

#include <nlohmann/json.hpp>

#include "package/cases.hpp"
#include "package/limits.hpp"
#include "package/metadata.hpp"

namespace wgk::package {
namespace {

class FlatSource final : public Source {
 public:
  explicit FlatSource(TreePtr tree) : tree_(std::move(tree)) {
    if (tree_->has("metadata.json")) {
      metadata_ = parse_metadata(tree_->read("metadata.json", limits::manifest_bytes),
                                 tree_->show("metadata.json"));
    }
    manifest_ =
        open_manifest(read("manifest.json", limits::manifest_bytes), tree_->show("manifest.json"));
  }

  [[nodiscard]] const ManifestFile& manifest() const override { return manifest_; }

  [[nodiscard]] jinja::Source shader(std::string_view name) const override {
    return splice_template(
        *tree_, std::string(name),
        [this](const std::string& path) { return read(path, limits::template_bytes); },
        [](std::string_view path, std::string_view from) { return resolve_path("", path, from); });
  }

  [[nodiscard]] std::optional<std::string> cases(CaseFile kind,
                                                 const Manifest& /*manifest*/) const override {
    const std::string_view name = file_name(kind);
    if (!tree_->has(name) && !(metadata_ && metadata_->digests.contains(name))) {
      return std::nullopt;
    }
    std::string text = read(name, limits::case_file_bytes);
    if (metadata_) {
      return text;
    }
    Json json = parse_json(text, tree_->show(name), ErrorCode::invalid_package);
    expand_each(json, tree_->show(name));
    return json.dump();
  }

  [[nodiscard]] std::string license() const override { return metadata_ ? metadata_->license : ""; }

  [[nodiscard]] bool is_packed() const override { return metadata_.has_value(); }

  void check(const Manifest& manifest) const override {
    if (metadata_) {
      metadata_->check_manifest(manifest);
    }
  }

  void verify() const override {
    if (metadata_) {
      for (const auto& [path, digest] : metadata_->digests) {
        std::ignore = read(path, limits::case_file_bytes);
      }
    }
  }

 private:
  [[nodiscard]] std::string read(std::string_view path, std::uint64_t max_bytes) const {
    std::string contents = tree_->read(path, max_bytes);
    if (metadata_) {
      metadata_->check_file(path, contents, tree_->show(path));
    }
    return contents;
  }

  TreePtr tree_;
  std::optional<Metadata> metadata_;
  ManifestFile manifest_;
};

}  // namespace

std::unique_ptr<const Source> flat_source(TreePtr tree) {
  return std::make_unique<FlatSource>(std::move(tree));
}

jinja::Source splice_template(const Tree& tree, const std::string& path, const ReadFile& read,
                              const NameInclude& name_include) {
  std::map<std::string, std::string, std::less<>> folder_of;
  const auto load = [&](const std::string& file) {
    jinja::SourceFile loaded{tree.show(file), read(file)};
    folder_of[loaded.name] = std::filesystem::path(file).parent_path().generic_string();
    return loaded;
  };
  return jinja::splice_includes(load(path), [&](std::string_view name, std::string_view includer) {
    return load(name.starts_with('.')
                    ? resolve_path(folder_of.at(std::string(includer)), name, includer)
                    : name_include(name, includer));
  });
}

}  // namespace wgk::package
