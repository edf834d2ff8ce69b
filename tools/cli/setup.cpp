#include "cli/setup.hpp"

#include <algorithm>
#include <filesystem>

#include "api/internal.hpp"
#include "cli/console.hpp"
#include "cli/tensor_word.hpp"
#include "cli/words.hpp"
#include "core/device_json.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "hub/locate.hpp"
#include "package/family.hpp"
#include "package/limits.hpp"
#include "package/tree.hpp"
#include "package/undefined_names.hpp"
#include "testing/onnx_cases.hpp"

namespace wgk::cli {
namespace {

/// Case files do not name their operator, but a package's folder does.
package::PackagePtr package_above(const package::Catalog& catalog, const std::string& cases) {
  const std::vector<std::string> names = catalog.names();
  std::string found;
  for (const std::filesystem::path& part : std::filesystem::absolute(cases).parent_path()) {
    const std::string folder = part.string();
    const std::string name = folder.substr(folder.rfind('.') + 1);
    if (std::ranges::find(names, name) != names.end()) {
      found = name;
    }
  }
  if (found.empty()) {
    throw UsageError("name the operator that --cases is for");
  }
  return catalog.get(found);
}

}  // namespace

package::Catalog open_catalog(const Options& options, package::ExtraTypes extra_types) {
  return options.kernels.empty() ? package::Catalog::builtin(extra_types)
                                 : package::Catalog::folder(options.kernels, extra_types);
}

std::string locate(const Options& options, std::string_view op) {
  return hub::locate(op, {options.trust_remote_code});
}

package::PackagePtr open_package(const Options& options, std::string_view op) {
  return open_catalog(options).open(locate(options, op));
}

std::vector<package::PackagePtr> open_packages(const Options& options,
                                               const std::vector<std::string>& ops) {
  const package::Catalog catalog = open_catalog(options);
  if (ops.empty() && !options.cases.empty()) {
    return {package_above(catalog, options.cases)};
  }
  std::vector<package::PackagePtr> packages;
  for (const std::string& op : ops.empty() ? catalog.names() : ops) {
    const std::filesystem::path path(op);
    // A bare name means the built-in operator, even beside a folder of that name.
    if (std::error_code absent; path.has_parent_path() && exists(path / "family.json", absent)) {
      const package::Family family = package::Family::on_disk(path);
      for (const std::string& name : family.operators()) {
        packages.push_back(family.assemble(name, package::ExtraTypes::include));
      }
    } else {
      packages.push_back(catalog.open(locate(options, op)));
    }
  }
  return packages;
}

testing::CaseFile read_cases(const Options& options, const package::Package& package,
                             package::CaseFile kind) {
  if (options.cases.empty()) {
    return testing::cases_of(package, kind);
  }
  if (std::error_code absent; std::filesystem::is_directory(options.cases, absent)) {
    return testing::onnx_cases(package.manifest(), options.cases);
  }
  const std::string text = read_file(options.cases, package::limits::case_file_bytes);
  const std::filesystem::path folder = std::filesystem::absolute(options.cases).parent_path();
  if (std::filesystem::exists(folder / "metadata.json")) {
    return testing::parse_cases(text, options.cases, testing::Unreadable::skip);
  }
  const auto read_data = [&](std::string_view path, std::string_view where) {
    return package::disk_tree(folder)->read(package::resolve_path("", path, where),
                                            package::limits::case_data_bytes);
  };
  return testing::parse_cases(text, options.cases, testing::Unreadable::refuse, read_data);
}

void warn_of_undefined_names(const package::Package& package) {
  for (const std::string& message : package::undefined_names(package)) {
    note(fmt::format("warning: {}: {}", package.manifest().name, message));
  }
}

DeviceOptions device_options(const Options& options) {
  DeviceOptions device{.adapter = options.adapter,
                       .default_limits = options.default_limits,
                       .without = options.without};
  for (const std::string& word : options.limits) {
    const auto [name, text] = split_assignment(word);
    const std::optional<std::uint64_t> value = parse_number<std::uint64_t>(text);
    if (!value) {
      throw UsageError(fmt::format("--limit {} needs a whole number, not \"{}\"", name, text));
    }
    device.limits[name] = *value;
  }
  return device;
}

DeviceInfo describe_device(const Options& options) {
  return options.device_file.empty() ? Device(device_options(options)).info()
                                     : read_device(options.device_file);
}

plan::Chooser profile_chooser(const Options& options, const DeviceInfo& device) {
  if (options.profile.empty()) {
    return {};
  }
  if (!is_file(options.profile)) {
    fail(ErrorCode::invalid_file, "there is no profile \"{}\"{}", options.profile,
         path_suggestion(options.profile));
  }
  const auto report = [](std::string_view reason) {
    note(fmt::format("the profile is not applied: {}", reason));
  };
  try {
    return api::profile_chooser(options.profile, device, report);
  } catch (const Error& error) {
    report(error.what());
    return {};
  }
}

std::string device_title(const DeviceInfo& device) {
  if (device.backend.empty()) {
    return device.name;
  }
  return fmt::format("{} ({}{}{})", device.name, device.backend, device.driver.empty() ? "" : ", ",
                     device.driver);
}

}  // namespace wgk::cli
