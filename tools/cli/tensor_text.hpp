#pragma once

#include <string>
#include <string_view>

#include "wgk/types.hpp"
#include "wgk/value.hpp"

namespace wgk::cli {

/// A number or nested lists of numbers, with `nan` and `inf`. Values must fit the type.
HostTensor parse_tensor(DType dtype, std::string_view text);

/// Nested lists for people: four decimals, and the middle of a large tensor left out.
std::string tensor_text(const HostTensor& tensor);

/// Every element, flat. As in test.json, those that a JSON number cannot hold are strings.
Value::List tensor_values(const HostTensor& tensor);

}  // namespace wgk::cli
