#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/storage.hpp"
#include "wgk/types.hpp"
#include "wgk/value.hpp"

namespace wgk::plan {

/// A tensor without its data.
struct TensorType {
  DType dtype = DType::float32;  ///< Logical: int64 for indices.
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

/// One call of a package, without data or device.
struct Request {
  std::map<std::string, TensorType, std::less<>> inputs;
  /// Optional outputs that are wanted, and outputs whose type the caller states.
  std::map<std::string, std::optional<TensorType>, std::less<>> outputs;
  Values attributes;
  Values arguments;
  Values tunables;
  std::string variant;  ///< Empty lets the manifest choose.

  bool operator==(const Request&) const = default;
};

/// A bound input or output, as it lies on the GPU.
struct Port {
  enum class Narrowing { none, checked, saturating };

  std::string name;
  TensorType type;
  DType storage = DType::float32;  ///< uint32 for projected indices, else the logical type.
  Narrowing narrowing = Narrowing::none;
  bool packed = false;  ///< Four uint8 a word.
  bool is_input = false;
  bool is_output = false;   ///< An in-place port is both.
  std::uint64_t bytes = 0;  ///< Rounded up to 4, and at least 4.
};

/// The storage that a tensor needs to be bound to `port` without conversion.
inline Storage storage_of(const Port& port) {
  if (port.packed || port.storage == port.type.dtype) {
    return port.packed ? Storage::packed : Storage::plain;
  }
  return port.storage == DType::int32 ? Storage::as_int32 : Storage::as_uint32;
}

/// A shader that writes anything but 0 to the scratch of this id fails its call.
inline constexpr std::string_view alarm_id = "indexOutOfRange";

struct Scratch {
  std::string id;
  std::uint64_t bytes = 0;
  bool zero_init = false;
};

/// `@binding(n)` of group 0, where n is the position in `Pass::bindings`.
struct Binding {
  enum class Source { port, scratch, uniform };

  std::string name;
  Source source = Source::port;
  std::size_t index = 0;  ///< Into `Plan::ports` or `Plan::scratch`.
  bool writable = false;
  bool as_uniform = false;           ///< Declared `var<uniform>`; always so for `Source::uniform`.
  std::vector<std::uint32_t> words;  ///< The contents, for `Source::uniform`.
};

/// One dispatch. Repeat groups are unrolled.
struct Pass {
  std::string name;
  std::string shader;  ///< The template's file name.
  std::string wgsl;    ///< Standard WGSL, with its `enable` lines. The entry point is `main`.
  std::vector<Binding> bindings;
  std::array<std::uint32_t, 3> workgroups{};
  bool submit_after = false;
  /// Indices into `bindings`. The pass is skipped when every pair is the same range and type.
  std::vector<std::pair<std::size_t, std::size_t>> view_aliases;
};

struct Plan {
  std::string variant;
  std::vector<Port> ports;  ///< Inputs, then outputs, in the manifest's order.
  std::vector<Scratch> scratch;
  std::vector<Pass> passes;  ///< Only those that run.
};

}  // namespace wgk::plan
