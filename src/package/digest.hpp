#pragma once

#include <array>
#include <string>
#include <string_view>

namespace wgk::package {

std::array<unsigned char, 32> sha256(std::string_view bytes);

/// A digest as metadata.json has it: the SHA-256 in padded base64.
std::string digest_of(std::string_view bytes);

}  // namespace wgk::package
