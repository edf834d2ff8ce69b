#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wgk/types.hpp"

namespace wgk {

/// An input or output, as the model declares it.
struct ModelPort {
  /// A free dimension has no size, and may have a name.
  struct Dimension {
    std::optional<std::int64_t> size;
    std::string name;
  };

  std::string name;
  std::optional<DType> dtype;  ///< Every input has one.
  std::optional<std::vector<Dimension>> shape;
  bool has_default = false;  ///< An input that may be left out.
};

}  // namespace wgk
