#pragma once

#include <string>
#include <string_view>

#include "package/package.hpp"
#include "support.hpp"

namespace wgk::package {

using doctest::Contains;
using test::failure;
using test::Files;
using test::TempFolder;

/// JSON text with `patch` merged into it (RFC 7386).
std::string patched(std::string_view json, std::string_view patch);

/// The manifest of "Demo", with `patch` merged into it. Each of its variants, and each template of
/// a variant family, is merged over one that has a pass; each pass over one that runs main.wgsl.
std::string demo_manifest(std::string_view patch = "{}");

/// Demo's sources: its manifest, and a main.wgsl that includes part.jinja.
Files demo_files();

/// "a b", in the order of selection.
std::string variant_ids(const Manifest& manifest);

}  // namespace wgk::package
