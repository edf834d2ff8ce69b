#pragma once

#include <filesystem>

#include "plan/planner.hpp"

namespace wgk::plan {

/// Writes one call into `folder` as `plan.json` and plain WGSL files, whole or not at all.
/// docs/export.md describes them.
void export_plan(const Planner& planner, const Request& request,
                 const std::filesystem::path& folder);

}  // namespace wgk::plan
