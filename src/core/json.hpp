#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "wgk/error.hpp"
#include "wgk/value.hpp"

namespace wgk {

/// Keeps the order of keys, which a manifest's `derive` depends on.
using Json = nlohmann::ordered_json;

/// Failures carry `code` and name `file` and the line. Deep nesting and repeated keys are refused.
Json parse_json(std::string_view text, std::string_view file, ErrorCode code);

Value to_value(const Json& json);
Json to_json(const Value& value);
/// A value as a message shows it.
std::string to_string(const Value& value);

}  // namespace wgk
