#include "package/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/fail.hpp"
#include "package/digest.hpp"
#include "package/node.hpp"
#include "package/tree.hpp"

namespace wgk::package {
namespace {

void check_spec(const Node& root) {
  const std::optional<Node> webgpu = root.find("webgpu");
  const std::optional<Node> spec = webgpu ? webgpu->find("manifestSpec") : std::nullopt;
  if (!spec) {
    root.refuse("there is no webgpu.manifestSpec; wgk reads manifestSpec 2.0 and 2.1");
  }
  if (spec->text() != "2.0" && spec->text() != "2.1") {
    spec->refuse(fmt::format("this package has manifestSpec {:?}; wgk reads 2.0 and 2.1",
                             spec->short_text()));
  }
}

void read_digests(const Node& digest, Metadata& metadata) {
  std::ignore = digest.at("algorithm").choice("algorithm", {"sha256"});
  const Node files = digest.at("files");
  for (const Node& file : files.members()) {
    if (!is_package_path(file.key())) {
      files.refuse(fmt::format("{:?} is not a path inside the package", file.key()));
    }
    metadata.digests.emplace(file.key(), file.text());
  }
  std::ignore = files.at("manifest.json");
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace

Metadata parse_metadata(std::string_view text, std::string_view file) {
  const Json json = parse_json(text, file, ErrorCode::invalid_package);
  const Node root(json, file);
  std::ignore = root.at("backend").at("type").choice("backend", {"webgpu"});
  check_spec(root);
  Metadata metadata{.file = std::string(file), .name = root.at("name").short_text()};
  if (const std::optional<Node> license = root.find("license"); license && license->is_string()) {
    metadata.license = license->text();
  }
  read_digests(root.at("digest"), metadata);
  for (const Node& variant : root.at("webgpu").at("variants").members()) {
    std::set<std::string>& templates = metadata.variants[variant.key()];
    for (const Node& name : variant.items()) {
      if (!is_template_name(name.short_text()) || !metadata.digests.contains(name.text())) {
        name.refuse(fmt::format("{:?} is not a template listed in digest.files", name.text()));
      }
      templates.insert(name.text());
    }
  }
  return metadata;
}

void Metadata::check_manifest(const Manifest& manifest) const {
  constexpr ErrorCode code = ErrorCode::invalid_package;
  if (name != manifest.id) {
    fail(code, "{}: name: {:?} is not the manifest's {:?}", file, name, manifest.id);
  }
  for (const Variant& variant : manifest.variants) {
    const auto listed = variants.find(variant.id);
    if (listed == variants.end()) {
      fail(code, "{}: webgpu.variants: the manifest's variant {} is missing", file, variant.id);
    }
    for (const std::string& shader : variant.shaders) {
      if (!listed->second.contains(shader)) {
        fail(code, "{}: webgpu.variants.{}: the template {} is missing", file, variant.id, shader);
      }
    }
  }
  for (const auto& [id, templates] : variants) {
    if (std::ranges::count(manifest.variants, id, &Variant::id) == 0) {
      fail(code, "{}: webgpu.variants: the manifest has no variant {:?}", file, id);
    }
  }
}

void Metadata::check_file(std::string_view path, std::string_view contents,
                          std::string_view shown) const {
  const auto listed = digests.find(path);
  if (listed == digests.end()) {
    fail(ErrorCode::invalid_package, "{} has no digest in {}", shown, file);
  }
  // The digest is of the text, and a byte order mark is no part of that.
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  const std::string_view text = contents.substr(contents.starts_with(mark) ? mark.size() : 0);
  const std::string& wanted = listed->second;
  if (digest_of(contents) == wanted || digest_of(text) == wanted) {
    return;
  }
  const std::string with_lf = replace_all(text, "\r\n", "\n");
  const bool became_crlf = digest_of(with_lf) == wanted;
  if (became_crlf || digest_of(replace_all(with_lf, "\n", "\r\n")) == wanted) {
    fail(ErrorCode::invalid_package,
         "{} does not match its digest because its line ends were converted to {}; check it out "
         "again with `git config core.autocrlf false`",
         shown, became_crlf ? "CRLF" : "LF");
  }
  fail(ErrorCode::invalid_package, "{} does not match its digest: it has {}, and {} lists {:.80}",
       shown, digest_of(contents), file, wanted);
}

}  // namespace wgk::package
