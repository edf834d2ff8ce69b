#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "package/package.hpp"

namespace wgk::package {

/// Fills in what a case file leaves to inference, which takes a planner. May be empty.
using CompleteCases = std::function<void(const Package& package, CaseFile kind, Json& case_file)>;

/// A flat package's files, by their paths under its root: README.md and build/webgpu/...
/// The same package always gives the same bytes.
std::map<std::string, std::string> packed_files(const Package& package,
                                                const CompleteCases& complete);

/// Writes `out/<id>/` for each package and returns those folders. Nothing is written unless every
/// package packs. Load the packages with `ExtraTypes::omit` to keep them inside spec 2.1.
std::vector<std::filesystem::path> pack(std::span<const PackagePtr> packages,
                                        const std::filesystem::path& out,
                                        const CompleteCases& complete);

}  // namespace wgk::package
