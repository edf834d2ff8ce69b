#pragma once

#include "plan/helpers.hpp"

namespace wgk::fuzz {

/// The helpers, the device, and a value of each kind.
inline const jinja::Scope& scope() {
  static const jinja::Scope names = [] {
    jinja::Scope all = plan::device_scope(DeviceInfo::baseline());
    all.set("n", 8);
    all.set("s", "a é,b");
    all.set("shape", jinja::List{2, 3, 4});
    all.set("d", jinja::Dict{{"a", 0.5}, {"b", jinja::Value::none()}});
    return all;
  }();
  return names;
}

}  // namespace wgk::fuzz
