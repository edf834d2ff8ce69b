#pragma once

#include <map>
#include <string>
#include <vector>

#include "package/formulas.hpp"
#include "package/manifest.hpp"
#include "package/node.hpp"

// The parts of reading a manifest, one source file each.
namespace wgk::package {

/// What every variant of a manifest is read against.
struct Reading {
  const Manifest& manifest;  ///< Complete but for its variants.
  FormulaReader& formulas;
  const Visible& visible;
  Requirements requirements;
  std::map<std::string, Node, std::less<>> handles;
  std::size_t passes = 0;
};

std::vector<Tunable> read_tunables(const Node& owner);
/// Adds the `requires` of `owner` to `requirements`.
void merge_requirements(const Node& owner, Requirements& requirements);

/// Checks what can be checked of a top-level binding without a pass.
void check_handle(const Node& entry, const Manifest& manifest);
Binding read_binding(const Node& item, Reading& reading, const Variant& variant,
                     const Visible& visible);

/// In the order of selection. With `name_by_id`, paths say `variants[id]`.
std::vector<Variant> read_variants(const Node& list, Reading& reading, bool name_by_id);

/// A manifest's JSON, with its variant families expanded.
struct ManifestFile {
  std::shared_ptr<const Json> json;
  std::string file;
  /// Variants were expanded or joined, so their positions are not those in any file.
  bool assembled = false;
};

ManifestFile open_manifest(std::string_view text, std::string_view file);
Manifest read_manifest(const ManifestFile& source);

}  // namespace wgk::package
