#include "package/family.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "package/bases.hpp"
#include "package/cases.hpp"
#include "package/limits.hpp"
#include "package/placeholders.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;

void add_layer(Json& manifest, const Node& layer) {
  // Keeping the variants apart also keeps them last in a packed manifest.
  Json variants = manifest.contains("variants") ? std::move(manifest["variants"]) : Json::array();
  manifest.erase("variants");
  merge_patch(manifest, layer);
  if (const std::optional<Node> more = layer.find("variants"); more && more->json().is_null()) {
    variants.clear();
  } else if (more) {
    std::ignore = more->items();
    Json& added = manifest["variants"];
    std::move(added.begin(), added.end(), std::back_inserter(variants));
    manifest.erase("variants");
  }
  manifest["variants"] = std::move(variants);
}

void drop_variants(Json& manifest, const Node& pattern) {
  const std::string& part = pattern.short_text();
  const auto matches = [&](const Json& id) {
    return id.is_string() && id.get_ref<const std::string&>().find(part) != std::string::npos;
  };
  auto& variants = manifest["variants"].get_ref<Json::array_t&>();
  std::erase_if(variants, [&](const Json& variant) {
    return variant.contains("id") && matches(variant["id"]);
  });
  for (Json& variant : variants) {
    const auto others = variant.find("supersededBy");
    if (others != variant.end() && others->is_array() &&
        std::erase_if(others->get_ref<Json::array_t&>(), matches) != 0 && others->empty()) {
      variant.erase(others);
    }
  }
}

void add_extra_types(Json& manifest, const Node& types) {
  const auto constraints = manifest.find("typeConstraints");
  if (constraints == manifest.end() || !constraints->contains(types.key()) ||
      !(*constraints)[types.key()].is_array()) {
    types.refuse("the manifest's typeConstraints has no such list");
  }
  for (const Node& type : types.items()) {
    (*constraints)[types.key()].push_back(to_string(type.dtype()));
  }
}

}  // namespace

OperatorName::OperatorName(std::string_view text) : name(text) {
  const std::size_t at = text.rfind('@');
  std::int64_t number = 0;
  if (at != std::string_view::npos) {
    const auto [end, error] =
        std::from_chars(text.data() + at + 1, text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size()) {
      opset = number;
      name = text.substr(0, at);
    }
  }
  if (const std::size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    domain = name.substr(0, dot);
    name.remove_prefix(dot + 1);
  }
}

class Family::Operator final : public Source {
 public:
  Operator(Family family, std::string_view name, ExtraTypes extra_types)
      : family_(std::move(family)),
        shared_(*family_.json_, family_.file_),
        own_(shared_.at("operators").at(name)),
        includes_(merged("includes")) {
    own_.allow_keys({"manifest", "includes", "dropVariants", "extraTypes", "tests", "bench"});
    manifest_.file = fmt::format("{} ({})", family_.file_, name);
    manifest_.assembled = true;
    manifest_.json = std::make_shared<const Json>(assemble_manifest(extra_types));
  }

  [[nodiscard]] const ManifestFile& manifest() const override { return manifest_; }

  [[nodiscard]] jinja::Source shader(std::string_view name) const override {
    return splice_template(
        *family_.tree_, shader_paths_.at(std::string(name)),
        [this](const std::string& path) {
          return family_.tree_->read(path, limits::template_bytes);
        },
        [this](std::string_view included, std::string_view includer) {
          return include_path(included, includer);
        });
  }

  [[nodiscard]] std::optional<std::string> cases(CaseFile kind,
                                                 const Manifest& manifest) const override {
    const std::vector<Node> files = joined(kind == CaseFile::tests ? "tests" : "bench");
    return files.empty() ? std::nullopt : std::optional(join(files, manifest).dump());
  }

  [[nodiscard]] std::size_t shared_tests(const Manifest& manifest) const override {
    return join(shared_.items_of("tests"), manifest).at("cases").size();
  }

  [[nodiscard]] std::string family() const override { return family_.file_; }

  [[nodiscard]] std::string case_data(std::string_view path,
                                      std::string_view where) const override {
    return family_.tree_->read(resolve_path(family_.folder_, path, where), limits::case_data_bytes);
  }

  [[nodiscard]] std::string license() const override { return family_.license_; }

 private:
  [[nodiscard]] std::string include_path(std::string_view name, std::string_view includer) const {
    if (const auto mapped = includes_.find(name); mapped != includes_.end()) {
      return path_of(mapped->second);
    }
    const std::string own = resolve_path(family_.folder_, name, includer);
    // In a copy of kernels/, an edit to a public template takes effect as any other does.
    const std::string copy = public_template(name);
    return is_package_path(copy) && !family_.tree_->has(own) && family_.tree_->has(copy) ? copy
                                                                                         : own;
  }

  [[nodiscard]] Json join(const std::vector<Node>& files, const Manifest& manifest) const {
    Json all = Json::object();
    for_each_document(files, limits::case_file_bytes,
                      [&](const Node& file, const std::string& /*path*/) {
                        join_cases(all, file.json(), file.file());
                      });
    all.emplace("cases", Json::array());
    expand_each(all, manifest_.file);
    drop_inapplicable_cases(all, manifest);
    return all;
  }

  [[nodiscard]] std::vector<Node> joined(std::string_view key) const {
    std::vector<Node> items = shared_.items_of(key);
    std::ranges::move(own_.items_of(key), std::back_inserter(items));
    return items;
  }

  [[nodiscard]] std::map<std::string, Node, std::less<>> merged(std::string_view key) const {
    std::map<std::string, Node, std::less<>> members;
    for (const Node* level : {&own_, &shared_}) {
      for (const Node& member : level->members_of(key)) {
        members.emplace(member.key(), member);
      }
    }
    return members;
  }

  [[nodiscard]] std::string path_of(const Node& name) const {
    return resolve_path(family_.folder_, name.text(),
                        fmt::format("{}: {}", name.file(), name.path()));
  }

  // Each entry is a file's name or the document itself.
  void for_each_document(
      const std::vector<Node>& entries, std::uint64_t max_bytes,
      const std::function<void(const Node&, const std::string& path)>& use) const {
    std::size_t bytes = 0;
    for (const Node& entry : entries) {
      if (entry.is_object()) {
        use(entry, family_.folder_ + "/family.json");
        continue;
      }
      const std::string path = path_of(entry);
      const std::string shown = family_.tree_->show(path);
      const std::string text = family_.tree_->read(path, max_bytes);
      entry.limit("bytes in these files", bytes += text.size(), max_bytes);
      const Json json = parse_json(text, shown, ErrorCode::invalid_package);
      use(Node(json, shown), path);
    }
  }

  Json assemble_manifest(ExtraTypes extra_types) {
    const std::string key = own_.key();
    const OperatorName named(key);
    Json manifest = {{"name", named.name}, {"variants", Json::array()}};
    Bases bases(family_.tree_);
    for_each_document(joined("manifest"), limits::manifest_bytes,
                      [&](const Node& layer, const std::string& path) {
                        const Json resolved = bases.resolve(layer, path);
                        add_layer(manifest, Node(resolved, layer.file(), layer.path()));
                      });
    manifest["name"] = named.name;
    if (!named.domain.empty()) {
      manifest["domain"] = named.domain;
    }
    if (named.opset) {
      manifest["sinceVersion"] = *named.opset;
    }
    expand_variant_families(manifest, manifest_.file);
    for (const Node& pattern : joined("dropVariants")) {
      drop_variants(manifest, pattern);
    }
    if (extra_types == ExtraTypes::include) {
      for (const auto& [variable, types] : merged("extraTypes")) {
        add_extra_types(manifest, types);
      }
    }
    for (Json& variant : manifest["variants"]) {
      flatten_shaders(variant);
    }
    return manifest;
  }

  // Whatever is malformed here is left for the manifest's reader to name.
  void flatten_shaders(Json& owner) {
    if (const auto passes = owner.find("passes"); passes != owner.end() && passes->is_array()) {
      for (Json& pass : *passes) {
        flatten_shaders(pass);
      }
    }
    const auto shader = owner.find("shader");
    if (shader == owner.end() || !shader->is_string()) {
      return;
    }
    const std::string path = path_of(Node(*shader, manifest_.file, "shader"));
    const std::string name = path.substr(path.rfind('/') + 1);
    if (const std::string& first = shader_paths_.emplace(name, path).first->second; first != path) {
      fail(ErrorCode::invalid_package, "{}: {} and {} would both be packed as {}", manifest_.file,
           first, path, name);
    }
    *shader = name;
  }

  Family family_;
  Node shared_;
  Node own_;
  std::map<std::string, Node, std::less<>> includes_;
  std::map<std::string, std::string> shader_paths_;
  ManifestFile manifest_;
};

Family::Family(TreePtr tree, std::string folder, std::string license)
    : tree_(std::move(tree)), folder_(std::move(folder)), license_(std::move(license)) {
  const std::string path = folder_ + "/family.json";
  file_ = tree_->show(path);
  json_ = std::make_shared<const Json>(
      parse_json(tree_->read(path, limits::manifest_bytes), file_, ErrorCode::invalid_package));
  const Node root(*json_, file_);
  if (const Node format = root.at("familyFormat"); format.number() != 1) {
    format.refuse(fmt::format("this wgk reads familyFormat 1, not {}", format.number()));
  }
  root.allow_keys({"familyFormat", "license", "operators", "manifest", "includes", "dropVariants",
                   "extraTypes", "tests", "bench"});
  if (const std::optional<Node> stated = root.find("license")) {
    license_ = stated->short_text();
  }
  for (const Node& entry : root.at("operators").members()) {
    if (!is_identifier(OperatorName(operators_.emplace_back(entry.key())).name)) {
      std::ignore = entry.name();
    }
  }
  if (operators_.empty()) {
    root.at("operators").refuse("a family needs an operator");
  }
}

Family Family::on_disk(const fs::path& folder) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (error) {
    fail(ErrorCode::invalid_file, "cannot open the folder {}: {}", folder.string(),
         error.message());
  }
  return {disk_tree(real.parent_path()), real.filename().string()};
}

PackagePtr Family::assemble(std::string_view name, ExtraTypes extra_types) const {
  if (std::ranges::count(operators_, name) == 0) {
    fail(ErrorCode::invalid_argument, "{}: {}", file_, unknown_name("operator", name, operators_));
  }
  return std::make_shared<const Package>(std::make_unique<Operator>(*this, name, extra_types));
}

}  // namespace wgk::package
