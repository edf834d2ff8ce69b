#pragma once

#include <string_view>

#include "core/json.hpp"
#include "package/manifest.hpp"

// The conveniences of a family's case files. Each function changes a whole file in place.
namespace wgk::package {

/// Replaces each member of `cases` and `refusals` that has an `each` with its combinations.
void expand_each(Json& case_file, std::string_view file);

/// Drops the `cases` that name a type, port or attribute which the operator lacks.
void drop_inapplicable_cases(Json& case_file, const Manifest& manifest);

/// Appends `more` to `case_file`, and merges their `tunableSpace` and `fixtureArrays`.
void join_cases(Json& case_file, const Json& more, std::string_view file);

}  // namespace wgk::package
