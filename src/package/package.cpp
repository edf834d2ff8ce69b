#include "package/package.hpp"

#include <fmt/format.h>

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "jinja/template.hpp"
#include "package/digest.hpp"
#include "package/limits.hpp"
#include "package/source.hpp"

namespace wgk::package {

struct Package::Shader {
  /// Of all the package's templates read so far. Many small ones could include one large file.
  std::shared_ptr<std::atomic<std::uint64_t>> bytes_read;
  std::mutex mutex;
  std::optional<jinja::Source> source;
  std::optional<jinja::Template> parsed;

  // Call with the mutex held.
  const jinja::Source& load(const Source& origin, std::string_view name) {
    if (!source) {
      jinja::Source spliced = origin.shader(name);
      const std::size_t total = *bytes_read += spliced.text.size();
      if (total > limits::all_template_bytes) {
        *bytes_read -= spliced.text.size();
        fail(ErrorCode::limit_exceeded, "{}: {} takes the templates over the limit of {} bytes",
             origin.manifest().file, name, limits::all_template_bytes);
      }
      source = std::move(spliced);
    }
    return *source;
  }
};

std::string_view file_name(CaseFile kind) {
  return kind == CaseFile::tests ? "test.json" : "bench.json";
}

Package::Package(std::unique_ptr<const Source> source)
    : source_(std::move(source)), manifest_(read_manifest(source_->manifest())) {
  source_->check(manifest_);
  const auto bytes_read = std::make_shared<std::atomic<std::uint64_t>>(0);
  for (const Variant& variant : manifest_.variants) {
    for (const std::string& name : variant.shaders) {
      shaders_.try_emplace(name, std::make_unique<Shader>()).first->second->bytes_read = bytes_read;
    }
  }
}

Package::~Package() = default;

Json Package::manifest_json() const { return *source_->manifest().json; }

std::string Package::license() const { return source_->license(); }

bool Package::is_packed() const { return source_->is_packed(); }

std::vector<std::string> Package::shader_names() const {
  std::vector<std::string> names;
  names.reserve(shaders_.size());
  for (const auto& entry : shaders_) {
    names.push_back(entry.first);
  }
  return names;
}

Package::Shader& Package::find_shader(std::string_view name) const {
  const auto found = shaders_.find(name);
  if (found == shaders_.end()) {
    fail(ErrorCode::invalid_argument, "{}: {}", id(),
         unknown_name("template", name, shader_names()));
  }
  return *found->second;
}

const std::string& Package::shader_text(std::string_view name) const {
  Shader& shader = find_shader(name);
  const std::scoped_lock lock(shader.mutex);
  return shader.load(*source_, name).text;
}

const jinja::Template& Package::shader(std::string_view name) const {
  Shader& shader = find_shader(name);
  const std::scoped_lock lock(shader.mutex);
  if (!shader.parsed) {
    shader.parsed.emplace(shader.load(*source_, name));
  }
  return *shader.parsed;
}

std::optional<std::string> Package::cases(CaseFile kind) const {
  return source_->cases(kind, manifest_);
}

std::size_t Package::shared_tests() const { return source_->shared_tests(manifest_); }

std::string Package::family() const { return source_->family(); }

std::string Package::case_data(std::string_view path, std::string_view where) const {
  return source_->case_data(path, where);
}

std::string Package::digest() const {
  std::string digests = digest_of(source_->manifest().json->dump());
  for (const auto& entry : shaders_) {
    digests += digest_of(shader_text(entry.first));
  }
  return digest_of(digests);
}

void Package::verify() const {
  source_->verify();
  for (const auto& entry : shaders_) {
    std::ignore = shader(entry.first);
  }
  for (const CaseFile kind : {CaseFile::tests, CaseFile::bench}) {
    if (const std::optional<std::string> text = cases(kind)) {
      const std::string file = fmt::format("{}: {}", id(), file_name(kind));
      const Json json = parse_json(*text, file, ErrorCode::invalid_package);
      if (const Node list = Node(json, file).at("cases"); !list.is_list()) {
        list.refuse("expected a list");
      }
    }
  }
}

}  // namespace wgk::package
