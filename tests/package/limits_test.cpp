#include "package/limits.hpp"

#include <fmt/format.h>

#include "package/fixture.hpp"

namespace wgk::package {
namespace {

using test::quick_refusal;
using test::repeat;

// `form` for each number below `count`, joined by commas.
std::string numbered(std::string_view form, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    text += (i == 0 ? "" : ",") + fmt::format(fmt::runtime(form), i);
  }
  return text;
}

void check_over(const char* limit, const Files& changes) {
  Files files = changes;
  files.merge(demo_files());
  CHECK(quick_refusal([&] { load_files(files)->verify(); }) == Contains(limit));
}

void check_manifest_over(const char* limit, const std::string& patch) {
  check_over(limit, {{"manifest.json", demo_manifest("{" + patch + "}")}});
}

std::string one_variant(const std::string& keys) {
  return R"("variants": [{"id": "a", )" + keys + "}]";
}

TEST_CASE("a file over its limit is refused before it is read") {
  for (const char* name :
       {"manifest.json", "metadata.json", "main.wgsl", "part.jinja", "test.json"}) {
    const TempFolder folder(demo_files());
    folder.write(name, "");
    std::filesystem::resize_file(folder / name, std::uint64_t{1} << 32);
    CHECK(quick_refusal([&] { verify(folder.path()); }) ==
          Contains(fmt::format("{} has 4294967296 bytes, over the limit", name).c_str()));
  }
}

TEST_CASE("the lists of a manifest are limited") {
  check_manifest_over("derive: 1025 members",
                      R"("derive": {)" + numbered(R"("d{}": 1)", 1025) + "}");
  check_manifest_over("257 bytes in a key", R"("derive": {")" + repeat("d", 257) + R"(": 1})");
  check_manifest_over("257 passes in a variant",
                      one_variant(R"("passes": [)" + numbered("{{}}", 257) + "]"));
  check_manifest_over(
      "65 intermediates",
      one_variant(R"("intermediates": [)" +
                  numbered(R"({{"id": "s{}", "dtype": "uint32", "shape": 1}})", 65) + "]"));
  check_manifest_over("65 bindings",
                      one_variant(R"("passes": [{"bindings": [)" +
                                  numbered(R"({{"arg": "x", "name": "b{}"}})", 65) + "]}]"));
  check_manifest_over("65536 repeats", one_variant(R"("passes": [{"repeat": {"count": 65536}}])"));
  check_manifest_over("9 nested repeat groups",
                      one_variant(repeat(R"("passes": [{"repeat": {"count": 1}, )", 9) +
                                  R"("id": "r")" + repeat("}]", 9)));
}

TEST_CASE("a small manifest cannot expand without bound") {
  const std::string cases =
      R"("variants": [{"cases": [)" + numbered(R"({{"n": {}}})", 1000) + "], ";
  check_manifest_over("1025 variants", cases + R"("variants": [{"id": "a{n}"}, {"id": "b{n}"}]}])");
  check_manifest_over(
      "8193 passes in a manifest",
      cases + R"("variants": [{"id": "a{n}", "passes": [)" + numbered("{{}}", 9) + "]}]}]");

  const std::string axis = "[" + numbered(R"({{"$key": "{}"}})", 1000) + "]";
  check_manifest_over("combinations of axes", R"("variants": [{"axes": [)" + axis + "," + axis +
                                                  R"(], "variants": [{"id": "a"}]}])");
  check_manifest_over(
      "bytes after expansion",
      fmt::format(
          R"("variants": [{{"cases": [{{"a": "{}", "b": "{}", "c": "{}"}}], "variants": [{{"id": "{{a}}"}}]}}])",
          repeat("{b}", 9000), repeat("{c}", 9000), repeat("x", 9000)));
  check_manifest_over("bytes of expanded manifest",
                      R"("bindings": {"p": {"struct": [)" +
                          numbered(R"({{"name": "f{}", "type": "u32", "value": "1"}})", 1000) +
                          "]}}, " + cases +
                          R"("variants": [{"id": "a{n}", "passes": [{"bindings": ["p"]}]}]}])");
}

TEST_CASE("many templates cannot each include one large file") {
  Files files{
      {"manifest.json",
       demo_manifest(
           "{" + one_variant(R"("passes": [)" + numbered(R"({{"shader": "{}.wgsl"}})", 256) + "]") +
           "}")},
      {"large", std::string(limits::template_bytes - 100, 'x')}};
  for (int i = 0; i < 256; ++i) {
    files[fmt::format("{}.wgsl", i)] = "{% include 'large' %}";
  }
  check_over("takes the templates over the limit of 8388608 bytes", files);
}

TEST_CASE("each cannot make cases without bound") {
  check_over(
      "cases, over the limit of 50000",
      {{"test.json", R"({"cases": [{"each": {)" + numbered(R"("n{}": [1, 2])", 100) + "}}]}"}});
}

}  // namespace
}  // namespace wgk::package
