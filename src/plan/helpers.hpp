#pragma once

#include "jinja/value.hpp"
#include "wgk/device_info.hpp"

namespace wgk::plan {

/// All that an expression sees apart from the request: `device`, the constants and the helpers.
jinja::Scope device_scope(const DeviceInfo& device);

/// The helpers that take or give shapes and axes.
void add_shape_helpers(jinja::Scope& scope);

/// As in JavaScript, an argument that was left out is undefined.
inline jinja::Value argument(jinja::Arguments arguments, std::size_t index) {
  return index < arguments.size() ? arguments[index] : jinja::Value();
}

}  // namespace wgk::plan
