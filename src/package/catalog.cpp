#include "package/catalog.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <tuple>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/names.hpp"
#include "package/family.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view default_domain = "ai.onnx";

std::int64_t since(const PackagePtr& package) {
  return package->manifest().since_version.value_or(1);
}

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
  };

  std::mutex mutex;
  /// By short name. A manifest may state the rest of the key, so namesakes are assembled together.
  std::map<std::string, std::vector<Entry>, std::less<>> entries;
  /// Built-in families, each read only when a name that its text holds is asked for.
  std::vector<EmbeddedFile> unread;
  std::map<std::string, std::vector<PackagePtr>, std::less<>> assembled;
  ExtraTypes extra_types = ExtraTypes::include;

  void add(const PackagePtr& package) {
    entries[package->manifest().name].push_back(
        {package->manifest().file, [package] { return package; }});
  }

  void add(const Family& family) {
    for (const std::string& key : family.operators()) {
      entries[std::string(OperatorName(key).name)].push_back(
          {family.file(),
           [family, key, types = extra_types] { return family.assemble(key, types); }});
    }
  }

  void read_families(std::string_view naming) {
    std::erase_if(unread, [&](const EmbeddedFile& file) {
      if (file.text.find(naming) == std::string_view::npos) {
        return false;
      }
      add(Family(embedded_tree(), std::string(file.path.substr(0, file.path.find('/'))),
                 "Apache-2.0"));
      return true;
    });
  }

  /// The latest first.
  std::span<const PackagePtr> namesakes(std::string_view name) {
    const std::scoped_lock lock(mutex);
    if (const auto known = assembled.find(name); known != assembled.end()) {
      return known->second;
    }
    read_families(name);
    const auto found = entries.find(name);
    if (found == entries.end()) {
      return {};
    }
    std::vector<PackagePtr> packages;
    for (const Entry& entry : found->second) {
      const PackagePtr package = entry.load();
      for (std::size_t other = 0; other < packages.size(); ++other) {
        if (packages[other]->id() == package->id() && since(packages[other]) == since(package)) {
          fail(ErrorCode::invalid_package, "{} and {} both define {}", found->second[other].origin,
               entry.origin, name);
        }
      }
      packages.push_back(package);
    }
    std::ranges::stable_sort(packages, std::greater(), since);
    return assembled[std::string(name)] = std::move(packages);
  }
};

Catalog::Catalog(ExtraTypes extra_types) : state_(std::make_shared<State>()) {
  state_->extra_types = extra_types;
}

Catalog Catalog::builtin(ExtraTypes extra_types) {
  Catalog catalog(extra_types);
  std::ranges::copy_if(
      embedded_kernels(), std::back_inserter(catalog.state_->unread),
      [](const EmbeddedFile& file) { return file.path.ends_with("/family.json"); });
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
  // A clash is refused now, whichever operator is wanted.
  std::ignore = catalog.names();
  return catalog;
}

std::vector<std::string> Catalog::names() const {
  std::vector<std::string> names;
  std::vector<std::string> shared;
  {
    const std::scoped_lock lock(state_->mutex);
    state_->read_families("");
    for (const auto& [name, entries] : state_->entries) {
      (entries.size() == 1 ? names : shared).push_back(name);
    }
  }
  for (const std::string& name : shared) {
    for (const PackagePtr& package : state_->namesakes(name)) {
      const std::string& domain = package->manifest().domain;
      names.push_back(domain == default_domain ? name : package->id());
      names.back() += find(domain, name) == package ? "" : fmt::format("@{}", since(package));
    }
  }
  std::ranges::sort(names);
  return names;
}

PackagePtr Catalog::find(std::string_view domain, std::string_view name, std::int64_t opset) const {
  for (const PackagePtr& package : state_->namesakes(name)) {
    if (package->manifest().domain == domain && since(package) <= opset) {
      return package;
    }
  }
  return nullptr;
}

PackagePtr Catalog::get(std::string_view name) const {
  const OperatorName wanted(name);
  const std::span<const PackagePtr> packages = state_->namesakes(wanted.name);
  if (packages.empty()) {
    fail(ErrorCode::invalid_argument, "{}", unknown_name("operator", wanted.name, names()));
  }
  const std::string& first_domain = packages.front()->manifest().domain;
  const bool has_one_domain = std::ranges::all_of(packages, [&](const PackagePtr& package) {
    return package->manifest().domain == first_domain;
  });
  const std::string_view implied = has_one_domain ? std::string_view(first_domain) : default_domain;
  PackagePtr found = find(wanted.domain.empty() ? implied : wanted.domain, wanted.name,
                          wanted.opset.value_or(latest_opset));
  if (!found) {
    fail(ErrorCode::invalid_argument, "unknown operator {:?}; did you mean {:?}?", name,
         packages.front()->id());
  }
  return found;
}

PackagePtr Catalog::open(std::string_view name_or_folder) const {
  const fs::path path(name_or_folder);
  if (path.has_parent_path() || (state_->namesakes(OperatorName(name_or_folder).name).empty() &&
                                 (is_there(path) || family_member(path)))) {
    return load_folder(path, state_->extra_types);
  }
  return get(name_or_folder);
}

}  // namespace wgk::package
