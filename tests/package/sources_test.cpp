#include <fmt/format.h>

#include "jinja/template.hpp"
#include "package/catalog.hpp"
#include "package/digest.hpp"
#include "package/fixture.hpp"
#include "package/pack.hpp"

namespace wgk::package {
namespace {

namespace fs = std::filesystem;
using enum ErrorCode;

std::string with_crlf(std::string_view text) {
  std::string result;
  for (const char c : text) {
    result += c == '\n' ? "\r\n" : std::string(1, c);
  }
  return result;
}

// What lies in build/webgpu once Demo is packed.
Files packed_demo() {
  Files files;
  for (const auto& [path, text] : packed_files(*load_files(demo_files()), {})) {
    files[fs::path(path).filename()] = text;
  }
  return files;
}

doctest::String refusal(const Files& files) {
  return failure(invalid_package, [&] { load_files(files)->verify(); });
}

TEST_CASE("a digest is the SHA-256 in padded base64") {
  CHECK(digest_of("abc") == "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=");
}

TEST_CASE("a change to any listed file is found, and so is its loss") {
  for (const std::string name : {"manifest.json", "main.wgsl", "test.json", "bench.json"}) {
    Files files = packed_demo();
    files.at(name) += " ";
    CHECK(refusal(files) == Contains((name + " does not match its digest: it has").c_str()));
    files.erase(name);
    CHECK(refusal(files) == Contains(("cannot read " + name).c_str()));
  }
}

TEST_CASE("a template is held to its digest at its first use, and so is what it includes") {
  Files files = packed_demo();
  files["main.wgsl"] = "{% include 'part.jinja' %}";
  files["part.jinja"] = "unlisted";
  const PackagePtr changed = load_files(files);
  CHECK(failure(invalid_package, [&] { std::ignore = changed->shader("main.wgsl"); }) ==
        Contains("main.wgsl does not match"));
  files["metadata.json"] = patched(
      files["metadata.json"], fmt::format(R"({{"digest": {{"files": {{"main.wgsl": "{}"}}}}}})",
                                          digest_of(files["main.wgsl"])));
  CHECK(refusal(files) == "main.wgsl:1: part.jinja has no digest in metadata.json");
}

TEST_CASE("sources with CRLF and a byte order mark pack to the same bytes") {
  Files windows = demo_files();
  for (auto& [name, text] : windows) {
    text = "\xEF\xBB\xBF" + with_crlf(text);
  }
  const PackagePtr package = load_files(windows);
  CHECK(package->shader("main.wgsl").render({}) == "first\nmiddle\nlast");
  CHECK(packed_files(*package, {}) == packed_files(*load_files(demo_files()), {}));
}

TEST_CASE("a digest that a checkout's line ends broke says so") {
  for (const std::string name : {"manifest.json", "main.wgsl"}) {
    Files files = packed_demo();
    files[name] = with_crlf(files[name]);
    CHECK(
        refusal(files) ==
        Contains((name + " does not match its digest because its line ends were converted to CRLF")
                     .c_str()));
  }
}

TEST_CASE("metadata is held to the format and to the manifest") {
  const Files packed = packed_demo();
  const auto with_metadata = [&](const char* patch) {
    Files files = packed;
    files["metadata.json"] = patched(files["metadata.json"], patch);
    return files;
  };
  for (const auto& [patch, message] : std::map<const char*, std::string>{
           {R"({"backend": {"type": "cuda"}})", "backend.type: unknown backend"},
           {R"({"digest": {"algorithm": "md5"}})", "digest.algorithm: unknown algorithm"},
           {R"({"webgpu": {"manifestSpec": "1.4"}})",
            R"(webgpu.manifestSpec: this package has manifestSpec "1.4")"},
           {R"({"webgpu": null})", "there is no webgpu.manifestSpec"},
           {R"({"digest": {"files": {"manifest.json": null}}})",
            R"(digest.files: the key "manifest.json" is missing)"},
           {R"({"digest": {"files": {"a/../../b": ""}}})",
            R"(digest.files: "a/../../b" is not a path inside)"},
           {R"({"digest": {"files": {"/b": ""}}})", R"(digest.files: "/b" is not a path inside)"},
           {R"({"name": "ai.onnx.Other"})", R"(name: "ai.onnx.Other" is not the manifest's)"},
           {R"({"webgpu": {"variants": {"only": null}}})",
            "webgpu.variants: the manifest's variant only is missing"},
           {R"({"webgpu": {"variants": {"more": []}}})",
            R"(webgpu.variants: the manifest has no variant "more")"},
           {R"({"webgpu": {"variants": {"only": []}}})",
            "webgpu.variants.only: the template main.wgsl is missing"},
           {R"({"webgpu": {"variants": {"only": ["test.json"]}}})",
            R"(webgpu.variants.only[0]: "test.json" is not a template)"}}) {
    CHECK(refusal(with_metadata(patch)) == Contains(("metadata.json: " + message).c_str()));
  }
  CHECK_NOTHROW(
      load_files(
          with_metadata(
              R"({"webgpu": {"manifestSpec": "2.0"}, "id": 1, "license": null, "provenance": null})"))
          ->verify());
}

TEST_CASE("a fault in a template or a case file names its file and line") {
  Files files = demo_files();
  files["test.json"] = "{\n\"cases\": [,]}";
  CHECK(refusal(files) == Contains("test.json:2: not valid JSON"));
  files["part.jinja"] = "\n\n{{ 1 + }}";
  CHECK(refusal(files) == Contains("part.jinja:3: expected a value"));
}

TEST_CASE("an include is relative to the root, or with a dot to its file") {
  Files files = demo_files();
  files["main.wgsl"] = "{% include 'lib/a' %}";
  files["lib/a"] = "<{% include './b' %}{% include 'b' %}{% include '../b' %}>";
  files["lib/b"] = "1";
  files["b"] = "2";
  CHECK(load_files(files)->shader_text("main.wgsl") == "<122>");
}

TEST_CASE("no include and no link leaves the package's folder") {
  const TempFolder folder({{"outside", "text"}, {"demo/manifest.json", demo_manifest()}});
  const auto including = [&](const std::string& path) {
    folder.write("demo/main.wgsl", "{% include '" + path + "' %}");
    return failure(invalid_package, [&] { verify(folder / "demo"); });
  };
  for (const std::string& path :
       std::vector<std::string>{"../outside", "a/../../outside", folder / "outside"}) {
    CHECK(including(path) == Contains("leaves the package's folder"));
  }
  fs::create_symlink("../outside", folder / "demo/link");
  fs::create_directory_symlink("..", folder / "demo/up");
  CHECK(including("link") == Contains("is a link that leaves the folder"));
  CHECK(including("up/outside") == Contains("is a link that leaves the folder"));
}

TEST_CASE("a packed package verifies, and packs to the same bytes again") {
  const TempFolder out;
  const PackagePtr source = load_files(demo_files());
  const fs::path root = pack(std::span(&source, 1), out / "new/deep", {}).at(0);
  CHECK(root == out / "new/deep/ai.onnx.Demo");
  CHECK(fs::exists(root / "README.md"));
  CHECK(verify(root / "build/webgpu")->digest() == source->digest());
  CHECK(packed_files(*verify(root), {}) == packed_files(*source, {}));
  CHECK(Catalog::folder(out / "new/deep").names() == std::vector<std::string>{"Demo"});
}

TEST_CASE("packing again removes its own old files only, and a failure writes nothing") {
  const TempFolder out(Files{{"ai.onnx.Demo/build/webgpu/notes.wgsl", "mine"}});
  const auto with_shader = [](const std::string& name, const std::string& text) {
    return load_files(
        {{"manifest.json",
          demo_manifest(R"({"variants": [{"id": "a", "passes": [{"shader": ")" + name + "\"}]}]}")},
         {name, text}});
  };
  pack(std::vector{with_shader("old.wgsl", "")}, out.path(), {});
  const PackagePtr renamed = with_shader("new.wgsl", "");
  const fs::path files = pack(std::vector{renamed}, out.path(), {}).at(0) / "build/webgpu";
  CHECK_FALSE(fs::exists(files / "old.wgsl"));
  CHECK(fs::exists(files / "notes.wgsl"));

  const std::vector partly_broken{load_files(demo_files()), with_shader("bad.wgsl", "{{")};
  CHECK_THROWS_AS(pack(partly_broken, out.path(), {}), Error);
  CHECK_THROWS_AS(pack(partly_broken, out / "fresh", {}), Error);
  CHECK(verify(files)->digest() == renamed->digest());
  CHECK_FALSE(fs::exists(out / "fresh"));
}

}  // namespace
}  // namespace wgk::package
