#include "package/catalog.hpp"

#include <fmt/ranges.h>

#include <functional>
#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/names.hpp"
#include "package/family.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The folder that holds the manifest.json of a flat package.
std::optional<fs::path> flat_folder(const fs::path& location) {
  for (const fs::path& folder : {location, location / "build" / "webgpu"}) {
    if (is_there(folder / "manifest.json") || is_there(folder / "metadata.json")) {
      return folder;
    }
  }
  return std::nullopt;
}

// The two halves of `family:Operator`.
std::optional<std::pair<fs::path, std::string>> family_member(const fs::path& location) {
  const std::string text = location.string();
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || is_there(location) ||
      !is_there(fs::path(text.substr(0, colon)) / "family.json")) {
    return std::nullopt;
  }
  return std::pair{fs::path(text.substr(0, colon)), text.substr(colon + 1)};
}

}  // namespace

PackagePtr load_folder(const fs::path& location, ExtraTypes extra_types) {
  if (const auto member = family_member(location)) {
    return Family::on_disk(member->first).assemble(member->second, extra_types);
  }
  if (is_there(location / "family.json")) {
    const Family family = Family::on_disk(location);
    const std::vector<std::string>& names = family.operators();
    if (names.size() != 1) {
      fail(ErrorCode::invalid_argument, "{0} is a family of {1}; name one, as in {0}:{2}",
           location.string(), fmt::join(names, ", "), names.front());
    }
    return family.assemble(names.front(), extra_types);
  }
  if (const std::optional<fs::path> folder = flat_folder(location)) {
    return std::make_shared<const Package>(flat_source(disk_tree(*folder)));
  }
  fail(ErrorCode::invalid_file, "{} is not a package: {}", location.string(),
       is_there(location) ? "it has no manifest.json, build/webgpu/manifest.json or family.json"
                          : "there is no such folder (a Hub repository is org/name@revision, and "
                            "in C++ goes to wgk::hub::load)" +
                                path_suggestion(location));
}

PackagePtr load_files(std::map<std::string, std::string> files) {
  return std::make_shared<const Package>(flat_source(memory_tree(std::move(files))));
}

PackagePtr verify(const fs::path& location) {
  PackagePtr package = load_folder(location);
  package->verify();
  return package;
}

struct Catalog::State {
  struct Entry {
    std::string origin;
    std::function<PackagePtr()> load;
    PackagePtr package;
  };

  std::mutex mutex;
  std::map<std::string, Entry, std::less<>> entries;
  ExtraTypes extra_types = ExtraTypes::include;

  void add(const std::string& name, const Entry& entry) {
    if (const auto [first, is_new] = entries.emplace(name, entry); !is_new) {
      fail(ErrorCode::invalid_package, "{} and {} both define {}", first->second.origin,
           entry.origin, name);
    }
  }

  void add(const PackagePtr& package) {
    add(package->manifest().name, {.origin = package->manifest().file, .package = package});
  }

  void add(const Family& family) {
    for (const std::string& name : family.operators()) {
      add(name, {family.file(),
                 [family, name, types = extra_types] { return family.assemble(name, types); }});
    }
  }
};

Catalog::Catalog(ExtraTypes extra_types) : state_(std::make_shared<State>()) {
  state_->extra_types = extra_types;
}

Catalog Catalog::builtin(ExtraTypes extra_types) {
  Catalog catalog(extra_types);
  const TreePtr tree = embedded_tree();
  for (const std::string& folder : tree->folders()) {
    if (tree->has(folder + "/family.json")) {
      catalog.state_->add(Family(tree, folder, "Apache-2.0"));
    }
  }
  return catalog;
}

Catalog Catalog::folder(const fs::path& path, ExtraTypes extra_types) {
  Catalog catalog(extra_types);
  State& state = *catalog.state_;
  if (is_there(path / "family.json")) {
    state.add(Family::on_disk(path));
    return catalog;
  }
  if (family_member(path) || flat_folder(path)) {
    state.add(load_folder(path, extra_types));
    return catalog;
  }
  const TreePtr tree = disk_tree(path);
  for (const std::string& folder : tree->folders()) {
    if (tree->has(folder + "/family.json")) {
      state.add(Family(tree, folder));
    } else if (tree->has(folder + "/build/webgpu/manifest.json")) {
      state.add(load_folder(path / folder));
    }
  }
  if (state.entries.empty()) {
    fail(ErrorCode::invalid_file, "{} holds no package and no family", path.string());
  }
  return catalog;
}

std::vector<std::string> Catalog::names() const {
  std::vector<std::string> names;
  for (const auto& entry : state_->entries) {
    names.push_back(entry.first);
  }
  return names;
}

PackagePtr Catalog::get(std::string_view name) const {
  const std::string_view short_name = name.substr(name.rfind('.') + 1);
  const auto found = state_->entries.find(short_name);
  if (found == state_->entries.end()) {
    fail(ErrorCode::invalid_argument, "{}", unknown_name("operator", short_name, names()));
  }
  const std::scoped_lock lock(state_->mutex);
  State::Entry& entry = found->second;
  if (!entry.package) {
    entry.package = entry.load();
  }
  if (name != short_name && name != entry.package->id()) {
    fail(ErrorCode::invalid_argument, "unknown operator {:?}; did you mean {:?}?", name,
         entry.package->id());
  }
  return entry.package;
}

PackagePtr Catalog::open(std::string_view name_or_folder) const {
  const fs::path path(name_or_folder);
  const bool is_known =
      state_->entries.contains(name_or_folder.substr(name_or_folder.rfind('.') + 1));
  if (path.has_parent_path() || (!is_known && (is_there(path) || family_member(path)))) {
    return load_folder(path, state_->extra_types);
  }
  return get(name_or_folder);
}

}  // namespace wgk::package
