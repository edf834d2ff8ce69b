#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"

namespace wgk::cli {

Status verify_command(const Options& options) {
  const package::PackagePtr package = package::verify(locate(options, options.op));
  warn_of_undefined_names(*package);
  const std::size_t variants = package->manifest().variants.size();
  const std::size_t templates = package->shader_names().size();
  Value::List skipped;
  std::string skipped_lines;
  const auto count_cases = [&](package::CaseFile kind) {
    const testing::CaseFile file = testing::cases_of(*package, kind);
    for (const testing::Case& test : file.cases) {
      if (test.unreadable) {
        skipped.emplace_back(Value::Record{{"file", std::string(file_name(kind))},
                                           {"case", test.name},
                                           {"message", *test.unreadable}});
        skipped_lines +=
            fmt::format("SKIP {} {}: {}\n", file_name(kind), test.name, *test.unreadable);
      }
    }
    return file.cases.size();
  };
  const std::size_t tests = count_cases(package::CaseFile::tests);
  const std::size_t benches = count_cases(package::CaseFile::bench);
  const bool packed = package->is_packed();
  if (options.json) {
    print_json(Value::Record{{"operator", package->id()},
                             {"digest", package->digest()},
                             {"digestsChecked", packed},
                             {"variants", variants},
                             {"templates", templates},
                             {"testCases", tests},
                             {"benchCases", benches},
                             {"skipped", skipped}});
  } else {
    fmt::print("{} is sound\n", package->id());
    print_table({{"digests", packed ? "match" : "none: it is a source, with no metadata.json"},
                 {"variants", fmt::to_string(variants)},
                 {"templates", fmt::to_string(templates)},
                 {"test cases", fmt::to_string(tests)},
                 {"benchmark cases", fmt::to_string(benches)}},
                "  ");
    fmt::print("{}", skipped_lines);
  }
  return Status::success;
}

}  // namespace wgk::cli
