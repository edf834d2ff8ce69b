#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/options.hpp"
#include "package/catalog.hpp"
#include "plan/planner.hpp"
#include "testing/cases.hpp"

// What the common options stand for.
namespace wgk::cli {

package::Catalog open_catalog(const Options& options,
                              package::ExtraTypes extra_types = package::ExtraTypes::include);
/// The cached folder of a Hub repository, pulled if need be. Any other `op` stays as it is.
std::string locate(const Options& options, std::string_view op);
package::PackagePtr open_package(const Options& options, std::string_view op);
/// The packages named, with a family's folder for all its operators; or else the one whose folder
/// holds `--cases`; or else all.
std::vector<package::PackagePtr> open_packages(const Options& options,
                                               const std::vector<std::string>& ops);
/// `--cases`, or else the package's own file, which it may lack.
testing::CaseFile read_cases(const Options& options, const package::Package& package,
                             package::CaseFile kind);

/// Warns on standard error of each name that the package's templates read and nothing defines.
void warn_of_undefined_names(const package::Package& package);

DeviceOptions device_options(const Options& options);
/// `--device`, or else the device that the other options open.
DeviceInfo describe_device(const Options& options);
/// Of `--profile`, if it is given and fits. A stale or damaged one is reported.
plan::Chooser profile_chooser(const Options& options, const DeviceInfo& device);
/// "NVIDIA H100 (vulkan, 580.178)"
std::string device_title(const DeviceInfo& device);

}  // namespace wgk::cli
