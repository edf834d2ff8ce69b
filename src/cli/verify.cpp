#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"

namespace wgk::cli {

Status verify_command(const Options& options) {
  const package::PackagePtr package = package::verify(locate(options, options.op));
  const std::size_t variants = package->manifest().variants.size();
  const std::size_t templates = package->shader_names().size();
  const std::size_t tests = read_cases(options, *package, package::CaseFile::tests).cases.size();
  const std::size_t benches = read_cases(options, *package, package::CaseFile::bench).cases.size();
  if (options.json) {
    print_json(Value::Record{{"operator", package->id()},
                             {"digest", package->digest()},
                             {"variants", variants},
                             {"templates", templates},
                             {"testCases", tests},
                             {"benchCases", benches}});
  } else {
    fmt::print("{} is sound: {} variants, {} templates, {} test cases, {} benchmark cases\n",
               package->id(), variants, templates, tests, benches);
  }
  return Status::success;
}

}  // namespace wgk::cli
