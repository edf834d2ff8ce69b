#include <fmt/format.h>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/words.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "package/node.hpp"
#include "package/package.hpp"
#include "package/tree.hpp"

namespace wgk::cli {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

constexpr std::string_view starter_folder = "lib/starter/";
constexpr std::string_view starter_domain = "com.example";
constexpr std::string_view starter_name = "Starter";

void replace_first(std::string& text, std::string_view from, std::string_view to) {
  text.replace(text.find(from), from.size(), to);
}

Files starter_files(const std::string& id) {
  for (const auto& part : split(id, '.')) {
    if (!package::is_identifier(part)) {
      fail(ErrorCode::invalid_argument,
           "{:?} cannot name an operator: use letters, digits and _, as in MyOp or org.mine.MyOp",
           id);
    }
  }
  Files files;
  for (const package::EmbeddedFile& file : package::embedded_kernels()) {
    if (file.path.starts_with(starter_folder)) {
      files.emplace(file.path.substr(starter_folder.size()), file.text);
    }
  }
  const std::size_t dot = id.rfind('.');
  std::string& manifest = files.at("manifest.json");
  // The name stands after the domain, so it goes first, where no domain can pass for it.
  replace_first(manifest, starter_name, id.substr(dot + 1));
  if (dot != std::string::npos) {
    replace_first(manifest, starter_domain, id.substr(0, dot));
  }
  package::load_files(files)->verify();
  return files;
}

}  // namespace

Status new_command(const Options& options) {
  const fs::path given(options.op);
  const fs::path folder = given.has_filename() ? given : given.parent_path();
  const Files files = starter_files(folder.filename().string());
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || !fs::is_empty(folder, error)) {
    fail(ErrorCode::invalid_file, "cannot make a package in {}: {}", folder.string(),
         error ? error.message() : "the folder is not empty");
  }
  StagedFiles staged;
  Value::List paths;
  std::string lines;
  for (const auto& [name, text] : files) {
    staged.add(folder / name, text);
    paths.emplace_back((folder / name).string());
    lines += (folder / name).string() + '\n';
  }
  staged.commit();
  if (options.json) {
    print_json(paths);
  } else {
    fmt::print("{}", lines);
  }
  return Status::success;
}

}  // namespace wgk::cli
