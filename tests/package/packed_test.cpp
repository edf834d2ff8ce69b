// `wgk pack`'s default output is for Hugging Face's loader too, which is stricter than wgk's.
#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "core/files.hpp"
#include "jinja/source.hpp"
#include "package/catalog.hpp"
#include "package/digest.hpp"
#include "package/fixture.hpp"
#include "package/limits.hpp"
#include "package/tree.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

const fs::path upstream = WGK_SOURCE_DIR "/../shared/upstream";

void run_pack(const TempFolder& out, std::string_view arguments) {
  const std::string command =
      fmt::format("\"{}\" pack \"{}\" {} >/dev/null", WGK_PROGRAM, out.path().string(), arguments);
  REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(bugprone-command-processor)
}

// The folder build/webgpu of each operator, by its id.
const std::map<std::string, fs::path>& packed() {
  static const TempFolder out;
  static const auto folders = [] {
    run_pack(out, "");
    std::map<std::string, fs::path> found;
    for (const auto& entry : fs::directory_iterator(out.path())) {
      found[entry.path().filename()] = entry.path() / "build/webgpu";
    }
    return found;
  }();
  const Catalog catalog = Catalog::builtin();
  const auto is_portable = [&](const std::string& name) {
    return catalog.get(name)->manifest().domain != "wgk";
  };
  REQUIRE(std::ssize(folders) == std::ranges::count_if(catalog.names(), is_portable));
  return folders;
}

std::string text_of(const fs::path& file) { return read_file(file, limits::case_file_bytes); }

Json json_of(const fs::path& file) { return Json::parse(text_of(file)); }

// "digest.algorithm: string" for each field. Files and variants are the package's own.
Names fields_of(const Json& object, const std::string& prefix = "") {
  Names fields;
  for (const auto& [key, member] : object.items()) {
    fields.insert(prefix + key + ": " + member.type_name());
    if (member.is_object() && key != "files" && key != "variants") {
      fields.merge(fields_of(member, prefix + key + "."));
    }
  }
  return fields;
}

TEST_CASE("each packed operator is flat, with true digests of exactly its files") {
  for (const auto& entry : packed()) {
    const auto& [id, folder] = entry;
    INFO(entry.first);
    CHECK(verify(folder)->id() == id);
    CHECK(text_of(folder / "../../README.md").find("# " + id) != std::string::npos);
    const Json metadata = json_of(folder / "metadata.json");
    CHECK(metadata["webgpu"]["manifestSpec"] == "2.1");
    std::map<std::string, std::string> digests;
    for (const auto& file : fs::directory_iterator(folder)) {
      const std::string text = text_of(file.path());
      digests[file.path().filename()] = digest_of(text);
      // Splicing without a loader refuses an include.
      CHECK_NOTHROW(
          jinja::splice_includes({"", is_template_name(file.path().string()) ? text : ""}));
    }
    digests.erase("metadata.json");
    CHECK(digests == metadata["digest"]["files"].get<decltype(digests)>());
  }
}

void check_inside_spec(const Manifest& manifest) {
  for (const auto* ports : {&manifest.inputs, &manifest.outputs}) {
    for (const Port& port : *ports) {
      CHECK_FALSE(accepts(manifest, port, DType::bfloat16));
      CHECK_FALSE(accepts(manifest, port, DType::uint64));
      // No arithmetic is allowed on int64 that is not projected.
      CHECK(accepts(manifest, port, DType::int64) == port.storage.has_value());
    }
  }
  for (const Variant& variant : manifest.variants) {
    CHECK(std::ranges::count(variant.intermediates, DType::bfloat16, &Intermediate::dtype) == 0);
    for (const std::size_t other : variant.superseded_by) {
      CHECK(manifest.variants[other].priority > variant.priority);
    }
  }
}

void check_plain_cases(const Json& file) {
  for (const Json& entry : file.at("cases")) {
    bool is_plain = !entry.contains("each") && !entry.at("outputs").empty();
    for (const char* side : {"inputs", "outputs"}) {
      for (const Json& tensor : entry.at(side)) {
        is_plain = is_plain && tensor.contains("shape") &&
                   !Names{"", "bfloat16", "int64", "uint64"}.contains(tensor.value("dtype", ""));
      }
    }
    CHECK_MESSAGE(is_plain, entry.dump());
  }
}

TEST_CASE("packed manifests and cases stay inside spec 2.1") {
  for (const auto& entry : packed()) {
    INFO(entry.first);
    check_inside_spec(load_folder(entry.second)->manifest());
    CHECK_FALSE(json_of(entry.second / "test.json").at("cases").empty());
    check_plain_cases(json_of(entry.second / "test.json"));
    check_plain_cases(json_of(entry.second / "bench.json"));
  }
}

TEST_CASE("extra types are packed when asked for") {
  const TempFolder out;
  run_pack(out, "ArgMin --extra-types");
  const PackagePtr package = verify(out / "ai.onnx.ArgMin");
  for (const DType dtype : {DType::bfloat16, DType::int64, DType::uint64}) {
    CHECK(accepts(package->manifest(), package->manifest().inputs.at(0), dtype));
  }
  CHECK(package->digest() == Catalog::builtin().get("ArgMin")->digest());
}

TEST_CASE("packed operators have upstream's metadata fields and variant ids" *
          doctest::skip(!fs::exists(upstream))) {
  std::size_t ids = 0;
  for (const auto& entry : fs::directory_iterator(upstream)) {
    const Json theirs = json_of(entry.path() / "metadata.json");
    const std::string id = theirs["name"];
    INFO(id);
    const Json ours = json_of(packed().at(id) / "metadata.json");
    CHECK(fields_of(ours) == fields_of(theirs));
    const auto without_hash = [](const std::string& text) {
      return text.substr(0, text.size() - 7);
    };
    CHECK(without_hash(ours["id"]) == without_hash(theirs["id"]));
    for (const auto& variant : theirs["webgpu"]["variants"].items()) {
      CHECK_MESSAGE(ours["webgpu"]["variants"].contains(variant.key()), variant.key());
      ++ids;
    }
  }
  CHECK(ids == 87);
}

}  // namespace
}  // namespace wgk::package
