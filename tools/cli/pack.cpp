#include "package/pack.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/fail.hpp"
#include "plan/planner.hpp"

namespace wgk::cli {
namespace {

/// Other runners need each input's type, each output's storage type and shape, and the values of
/// tensor files, spelled out.
void state_types(const package::Package& package, package::CaseFile kind, Json& case_file) {
  const plan::Planner planner({package::PackagePtr(), &package}, DeviceInfo::baseline());
  const std::string file = fmt::format("{}: {}", package.id(), file_name(kind));
  testing::inline_tensor_files(case_file, file, testing::case_data_of(package));
  const testing::CaseFile parsed = testing::parse_cases(
      case_file.dump(), file,
      package.is_packed() ? testing::Unreadable::skip : testing::Unreadable::refuse);
  Json& cases = case_file["cases"];
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (parsed.cases[i].unreadable) {
      continue;
    }
    std::vector<plan::Port> ports;
    try {
      ports = planner.ports(testing::request_for(planner, parsed.cases[i]));
    } catch (const Error& error) {
      fail(ErrorCode::invalid_package, "{}: {}: {}", file, parsed.cases[i].name, error.what());
    }
    for (const plan::Port& port : ports) {
      if (port.is_input) {
        cases[i]["inputs"][port.name].emplace("dtype", to_string(port.type.dtype));
      }
      if (port.is_output) {
        Json& output = cases[i]["outputs"][port.name];
        output["dtype"] = to_string(port.storage);
        output["shape"] = port.type.shape;
      }
    }
  }
}

std::vector<package::PackagePtr> sources(const Options& options) {
  const auto types = options.extra_types ? package::ExtraTypes::include : package::ExtraTypes::omit;
  const bool is_folder = !options.op.empty() && std::filesystem::is_directory(options.op);
  const package::Catalog catalog =
      is_folder ? package::Catalog::folder(options.op, types) : open_catalog(options, types);
  if (!is_folder && !options.op.empty()) {
    return {catalog.open(locate(options, options.op))};
  }
  std::vector<package::PackagePtr> packages;
  for (const std::string& name : catalog.names()) {
    // wgk's own fused kernels are of no use to another loader.
    if (package::PackagePtr package = catalog.get(name);
        is_folder || options.extra_types || package->manifest().domain != "wgk") {
      packages.push_back(std::move(package));
    }
  }
  return packages;
}

}  // namespace

Status pack_command(const Options& options) {
  const std::vector<package::PackagePtr> packages = sources(options);
  for (const package::PackagePtr& package : packages) {
    warn_of_undefined_names(*package);
  }
  Value::List folders;
  for (const auto& folder : package::pack(packages, options.destination, state_types)) {
    folders.emplace_back(folder.string());
    if (!options.json) {
      fmt::print("{}\n", folder.string());
    }
  }
  if (options.json) {
    print_json(folders);
  }
  return Status::success;
}

}  // namespace wgk::cli
