#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "plan/planner.hpp"

namespace wgk::plan {

/// One call as `plan.json` and plain WGSL files, by name. docs/export.md describes them.
std::map<std::string, std::string> exported_files(const Planner& planner, const Request& request);

/// Writes those files into `folder`, whole or not at all.
void export_plan(const Planner& planner, const Request& request,
                 const std::filesystem::path& folder);

}  // namespace wgk::plan
