#include <fmt/format.h>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"

namespace wgk::cli {

Status verify_command(const Options& options) {
  const std::filesystem::path root = locate(options, options.op);
  const package::PackagePtr package = package::verify(root);
  const std::size_t variants = package->manifest().variants.size();
  const std::size_t templates = package->shader_names().size();
  const std::size_t tests = read_cases(options, *package, package::CaseFile::tests).cases.size();
  const std::size_t benches = read_cases(options, *package, package::CaseFile::bench).cases.size();
  const bool packed = std::filesystem::exists(root / "metadata.json") ||
                      std::filesystem::exists(root / "build/webgpu/metadata.json");
  if (options.json) {
    print_json(Value::Record{{"operator", package->id()},
                             {"digest", package->digest()},
                             {"digestsChecked", packed},
                             {"variants", variants},
                             {"templates", templates},
                             {"testCases", tests},
                             {"benchCases", benches}});
  } else {
    fmt::print("{} is sound\n", package->id());
    print_table({{"digests", packed ? "match" : "none: it is a source, with no metadata.json"},
                 {"variants", fmt::to_string(variants)},
                 {"templates", fmt::to_string(templates)},
                 {"test cases", fmt::to_string(tests)},
                 {"benchmark cases", fmt::to_string(benches)}},
                "  ");
  }
  return Status::success;
}

}  // namespace wgk::cli
