#include "package/source.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <tuple>

#include "core/names.hpp"
#include "package/cases.hpp"
#include "package/limits.hpp"
#include "package/metadata.hpp"

namespace wgk::package {
namespace {

constexpr std::string_view public_prefix = "wgk/";
constexpr std::string_view public_folder = "lib/public/";
constexpr std::string_view public_ending = ".wgsl.jinja";

std::vector<std::string> public_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_kernels()) {
    if (std::string_view name = file.path;
        name.starts_with(public_folder) && name.ends_with(public_ending)) {
      name.remove_prefix(public_folder.size());
      name.remove_suffix(public_ending.size());
      names.push_back(fmt::format("{}{}", public_prefix, name));
    }
  }
  return names;
}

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

  [[nodiscard]] std::string case_data(std::string_view path,
                                      std::string_view where) const override {
    return read(resolve_path("", path, where), limits::case_data_bytes);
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

std::string public_template(std::string_view name) {
  return name.starts_with(public_prefix)
             ? fmt::format("{}{}{}", public_folder, name.substr(public_prefix.size()),
                           public_ending)
             : "";
}

jinja::Source splice_template(const Tree& tree, const std::string& path, const ReadFile& read,
                              const NameInclude& name_include) {
  struct Origin {
    std::string folder;
    bool is_embedded = false;
  };
  std::map<std::string, Origin, std::less<>> origins;
  const auto load = [&](const std::string& file, bool is_embedded) {
    const Tree& embedded = *embedded_tree();
    jinja::SourceFile loaded =
        is_embedded
            ? jinja::SourceFile{embedded.show(file), embedded.read(file, limits::template_bytes)}
            : jinja::SourceFile{tree.show(file), read(file)};
    origins[loaded.name] = {std::filesystem::path(file).parent_path().generic_string(),
                            is_embedded};
    return loaded;
  };
  const auto include = [&](std::string_view name, std::string_view includer) {
    const Origin origin = origins.at(std::string(includer));
    if (name.starts_with('.')) {
      return load(resolve_path(origin.folder, name, includer), origin.is_embedded);
    }
    const std::string own = name_include(name, includer);
    // A family may have mapped the name to another file, whose absence is then its own fault.
    if (!name.starts_with(public_prefix) || !own.ends_with(name) || tree.has(own)) {
      return load(own, false);
    }
    if (!embedded_tree()->has(public_template(name))) {
      throw Error(ErrorCode::invalid_package, unknown_name("include", name, public_names()));
    }
    return load(public_template(name), true);
  };
  return jinja::splice_includes(load(path, false), include);
}

}  // namespace wgk::package
