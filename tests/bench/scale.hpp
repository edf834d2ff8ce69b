#pragma once

#include "package/package.hpp"

namespace wgk::test {

/// Its variant `slow` is chosen, `quick` takes even counts, and `wrong`, the fastest, a factor
/// of 3.
inline constexpr const char* scale_folder = WGK_SOURCE_DIR "/tests/bench/scale";

inline package::PackagePtr scale_package() { return package::load_folder(scale_folder); }

}  // namespace wgk::test
