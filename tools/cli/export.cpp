#include "plan/export.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/typed_call.hpp"

namespace wgk::cli {

Status export_command(const Options& options) {
  const package::PackagePtr package = open_package(options, options.op);
  plan::Request request = parse_request(package, options);
  const plan::Planner planner(package, describe_device(options));
  apply_profile(options, planner, request);
  plan::export_plan(planner, request, options.destination);

  const std::string file = (std::filesystem::path(options.destination) / "plan.json").string();
  if (options.json) {
    print_json(Value::Record{{"operator", package->id()}, {"plan", file}});
  } else {
    fmt::print("{}\n", file);
  }
  return Status::success;
}

}  // namespace wgk::cli
