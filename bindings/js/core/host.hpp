#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/signal.hpp"

/// A function of JavaScript's, and one of ours.
#define WGK_IMPORT(module, name) __attribute__((import_module(#module), import_name(#name))) name
#define WGK_EXPORT(name) __attribute__((export_name(#name))) name

namespace wgk::web {

/// A JavaScript object, by its place in the table of src/objects.js.
using Object = void*;

namespace host {
void WGK_IMPORT(host, retain)(Object object);
void WGK_IMPORT(host, release)(Object object);
/// Copies from and to a Uint8Array.
void WGK_IMPORT(host, copy_in)(Object array, double offset, void* bytes, std::size_t size);
void WGK_IMPORT(host, copy_out)(Object array, double offset, const void* bytes, std::size_t size);
/// A Uint8Array, which is the caller's to release.
Object WGK_IMPORT(host, new_array)(double size);
void WGK_IMPORT(host, notify)(Object listener, double done, double total);
}  // namespace host

using Held = std::shared_ptr<void>;

inline Held hold(Object object) {
  host::retain(object);
  return {object, host::release};
}

}  // namespace wgk::web
