#pragma once

#include <string_view>

#include "jinja/value.hpp"
#include "package/manifest.hpp"
#include "plan/plan.hpp"

namespace wgk::plan {

/// A request's scalars as expressions see them: checked, and with their defaults.
struct Parameters {
  jinja::Value attrs;
  jinja::Value args;
  jinja::Value tunables;  ///< The manifest's and the request's.
};

Parameters check_parameters(const package::Manifest& manifest, const Request& request);

/// `tunables` from a variant's derives onward.
jinja::Value variant_tunables(const package::Variant& variant, const jinja::Value& tunables,
                              const Values& requested);

/// Whether a caller's text may reach a template although the manifest does not list it: words of
/// ASCII letters, digits and underscores, joined by spaces, commas, "->" or "...". That admits mode
/// names and Einsum's equations, but no WGSL operator, bracket, statement or comment.
bool is_plain_text(std::string_view text);

}  // namespace wgk::plan
