#pragma once

#include <string>
#include <string_view>

namespace wgk::gpu {

/// Whether the shader says that it writes its workgroup variables before it reads them.
inline bool declines_zeroing(std::string_view wgsl) {
  return wgsl.find("// wgk: no-workgroup-zeroing") != std::string_view::npos;
}

/// Makes `main` begin by zeroing every workgroup variable, with every line where it was.
std::string with_workgroup_zeroing(std::string_view wgsl);

}  // namespace wgk::gpu
