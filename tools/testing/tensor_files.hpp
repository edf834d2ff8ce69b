#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/json.hpp"
#include "package/package.hpp"

namespace wgk::testing {

/// The bytes of a file that a case names. `where` begins the message if its path is refused.
using ReadCaseData = std::function<std::string(std::string_view path, std::string_view where)>;

/// Reads from the package's folder. Empty for a packed package, whose format has no such files.
ReadCaseData case_data_of(const package::Package& package);

/// Replaces the `file` of each input and output, a .npy file, with its shape and listed values.
/// The cases' `each` must be expanded already.
void inline_tensor_files(Json& case_file, std::string_view file, const ReadCaseData& read);

}  // namespace wgk::testing
