#pragma once

#include <string>
#include <string_view>

namespace wgk::gpu {

/// A shader that holds this comment writes its workgroup variables before it reads them.
inline constexpr std::string_view no_zeroing_comment = "// wgk: no-workgroup-zeroing";

/// Makes `main` begin by zeroing every workgroup variable, with every line where it was.
std::string with_workgroup_zeroing(std::string_view wgsl);

}  // namespace wgk::gpu
