#include "package/pack.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "package/card.hpp"
#include "package/digest.hpp"
#include "package/limits.hpp"
#include "package/metadata.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

constexpr std::string_view build_folder = "build/webgpu/";

// One case a line, where the usual indentation would give each number a line.
std::string write_case_file(const Json& file) {
  std::vector<std::string> members;
  for (const auto& [key, member] : file.get_ref<const Json::object_t&>()) {
    std::string text = member.dump();
    if (member.is_array() && !member.empty()) {
      std::vector<std::string> lines;
      for (const Json& item : member) {
        lines.push_back(item.dump());
      }
      text = fmt::format("[\n    {}\n  ]", fmt::join(lines, ",\n    "));
    }
    members.push_back(Json(key).dump() + ": " + text);
  }
  return fmt::format("{{\n  {}\n}}\n", fmt::join(members, ",\n  "));
}

std::string write_metadata(const Package& package, const std::string& license, const Files& files) {
  Json digests = Json::object();
  for (const auto& [name, contents] : files) {
    digests[name] = digest_of(contents);
  }
  Json variants = Json::object();
  for (const Variant& variant : package.manifest().variants) {
    variants[variant.id] = variant.shaders;
  }
  // Upstream puts a commit here. A hash of the contents names the package as well, and is the same
  // wherever it is packed.
  const std::string hash = fmt::format("{:02x}", fmt::join(sha256(digests.dump()), ""));
  std::string id = package.id();
  std::ranges::transform(id, id.begin(), [](unsigned char c) {
    return c == '.' ? '_' : static_cast<char>(std::tolower(c));
  });
  Json metadata;
  metadata["name"] = package.id();
  metadata["id"] = fmt::format("_{}_webgpu_{:.7}", id, hash);
  metadata["version"] = 1;
  metadata["license"] = license;
  metadata["backend"]["type"] = "webgpu";
  metadata["digest"]["algorithm"] = "sha256";
  metadata["digest"]["files"] = std::move(digests);
  metadata["provenance"]["kernel"]["sha"] = fmt::format("{:.40}", hash);
  metadata["provenance"]["kernel"]["dirty"] = false;
  metadata["webgpu"]["manifestSpec"] = "2.1";
  metadata["webgpu"]["variants"] = std::move(variants);
  return metadata.dump(2) + "\n";
}

// Removes the folders it made, unless files have come to stay in them.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    std::error_code not_empty;
    std::for_each(made_.rbegin(), made_.rend(),
                  [&](const fs::path& folder) { fs::remove(folder, not_empty); });
  }

  void make(const fs::path& path) {
    fs::path folder;
    for (const fs::path& part : path) {
      std::error_code error;
      folder /= part;
      if (fs::create_directory(folder, error)) {
        made_.push_back(folder);
      } else if (error) {
        fail(ErrorCode::invalid_file, "cannot make the folder {}: {}", folder.string(),
             error.message());
      }
    }
  }

 private:
  std::vector<fs::path> made_;
};

// The card would replace the author's own README.md, and the source would hide the packed files.
void check_not_source(const fs::path& root) {
  for (const std::string_view name : {"manifest.json", "family.json"}) {
    if (std::error_code absent; fs::exists(root / name, absent)) {
      fail(ErrorCode::invalid_argument, "{} is a source, with its own {}: pack into another folder",
           root.string(), name);
    }
  }
}

// Without metadata there was no earlier packing, so what lies there is somebody's own work.
void check_not_overwritten(const fs::path& root, const Files& files) {
  std::error_code absent;
  if (fs::exists(root / build_folder / "metadata.json", absent)) {
    return;
  }
  for (const auto& [name, contents] : files) {
    if (fs::exists(root / name, absent)) {
      fail(ErrorCode::invalid_argument,
           "{} is not from an earlier packing: move it, or pack into another folder",
           (root / name).string());
    }
  }
}

// The files that an earlier packing lists and this one lacks. Other files are not ours to remove.
std::vector<fs::path> stale_files(const fs::path& root, const Files& files) {
  const fs::path folder = root / build_folder;
  std::vector<fs::path> stale;
  try {
    const std::string text = read_file(folder / "metadata.json", limits::manifest_bytes);
    for (const auto& [name, digest] : parse_metadata(text, "").digests) {
      if (name.find('/') == std::string::npos &&
          !files.contains(std::string(build_folder) + name)) {
        stale.push_back(folder / name);
      }
    }
  } catch (const Error&) {
    return {};
  }
  return stale;
}

}  // namespace

Files packed_files(const Package& package, const CompleteCases& complete) {
  package.verify();
  Files flat{{"manifest.json", package.manifest_json().dump(2) + "\n"}};
  for (const std::string& name : package.shader_names()) {
    flat[name] = package.shader_text(name);
  }
  for (const CaseFile kind : {CaseFile::tests, CaseFile::bench}) {
    Json cases = parse_json(package.cases(kind).value_or(R"({"cases": []})"), file_name(kind),
                            ErrorCode::invalid_package);
    if (complete) {
      complete(package, kind, cases);
    }
    const std::string& text = flat[std::string(file_name(kind))] = write_case_file(cases);
    if (text.size() > limits::case_file_bytes) {
      fail(ErrorCode::limit_exceeded,
           "{}: {} would have {} bytes, over the limit of {}. The format has no tensor files, so a "
           "packed case lists every value: keep large cases in a file for --cases",
           package.id(), file_name(kind), text.size(), limits::case_file_bytes);
    }
  }
  const std::string license = package.license().empty() ? "unknown" : package.license();
  flat["metadata.json"] = write_metadata(package, license, flat);
  // Expansion and indentation can carry a file past the limits that it was read under.
  load_files(flat)->verify();

  Files files{{"README.md", write_card(package.manifest(), license)}};
  for (auto& [name, contents] : flat) {
    files[std::string(build_folder) + name] = std::move(contents);
  }
  return files;
}

std::vector<fs::path> pack(std::span<const PackagePtr> packages, const fs::path& out,
                           const CompleteCases& complete) {
  NewFolders folders;
  StagedFiles staged;
  std::vector<fs::path> roots;
  std::vector<fs::path> stale;
  for (const PackagePtr& package : packages) {
    const Files files = packed_files(*package, complete);
    const fs::path& root = roots.emplace_back(out / package->id());
    check_not_source(root);
    check_not_overwritten(root, files);
    for (const auto& [name, contents] : files) {
      folders.make((root / name).parent_path());
      staged.add(root / name, contents);
    }
    std::ranges::move(stale_files(root, files), std::back_inserter(stale));
  }
  staged.commit();
  for (const fs::path& path : stale) {
    std::error_code harmless;
    fs::remove(path, harmless);
  }
  return roots;
}

}  // namespace wgk::package
