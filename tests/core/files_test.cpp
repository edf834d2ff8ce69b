#include "core/files.hpp"

#include "support.hpp"

namespace wgk::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using enum ErrorCode;

Files contents_of(const TempFolder& folder) {
  Files files;
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    files[entry.path().filename()] = read_file(entry.path(), 100);
  }
  return files;
}

TEST_CASE("a file is read whole, up to a limit") {
  const std::string bytes("a\0\r\n", 4);
  const TempFolder folder(Files{{"é =.bin", bytes}, {"empty", ""}});
  CHECK(read_file(folder / "é =.bin", 4) == bytes);
  CHECK(read_file(folder / "empty", 0).empty());
  CHECK(failure(limit_exceeded, [&] { read_file(folder / "é =.bin", 3); }) ==
        Contains("é =.bin has 4 bytes, over the limit of 3"));
  CHECK(failure(invalid_file, [&] { read_file(folder / "gone", 3); }) == Contains("gone: No such"));
  CHECK(failure(invalid_file, [&] { read_file(folder.path(), 3); }) == Contains("is a folder"));
}

TEST_CASE("staged files appear together on commit, or not at all") {
  const Files before{{"old", "1"}};
  const TempFolder folder(before);
  Files expected = before;
  {
    StagedFiles staged;
    staged.add(folder / "old", "2");
    staged.add(folder / "new", "3");
    CHECK(read_file(folder / "old", 1) == "1");
    SUBCASE("committed") {
      staged.commit();
      expected = {{"old", "2"}, {"new", "3"}};
    }
    SUBCASE("refused") {
      const auto refusal = [&](const char* name) {
        return failure(invalid_file, [&] { staged.add(folder / name, ""); });
      };
      CHECK(refusal("no/file") == Contains("no/file: No such"));
      CHECK(refusal("./old") == Contains("named twice"));
      folder.write("kept", "4");
      fs::permissions(folder / "kept", fs::perms::owner_read);
      expected["kept"] = "4";
      CHECK(refusal("kept") == Contains("it is read-only"));
      CHECK(refusal(".") == Contains("is a folder"));
    }
  }
  CHECK(contents_of(folder) == expected);
}

TEST_CASE("replacing a file keeps its permissions and the link to it") {
  const TempFolder folder(Files{{"real", "1"}});
  constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder / "real", owner_only);
  fs::create_symlink("real", folder / "link");
  StagedFiles staged;
  staged.add(folder / "link", "2");
  staged.commit();
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(read_file(folder / "real", 1) == "2");
  CHECK(fs::status(folder / "real").permissions() == owner_only);
}

TEST_CASE("a link's target is made if it is missing") {
  const TempFolder folder;
  fs::create_symlink("real", folder / "second");
  fs::create_symlink("second", folder / "first");
  fs::create_symlink("absent/../cycle", folder / "cycle");
  StagedFiles staged;
  staged.add(folder / "first", "1");
  CHECK(failure(invalid_file, [&] { staged.add(folder / "cycle", "2"); }) == Contains("a cycle"));
  staged.commit();
  CHECK(fs::is_symlink(folder / "first"));
  CHECK(read_file(folder / "real", 1) == "1");
}

}  // namespace
}  // namespace wgk::test
