#include "package/digest.hpp"

#include <openssl/evp.h>

#include "core/fail.hpp"

namespace wgk::package {

std::array<unsigned char, 32> sha256(std::string_view bytes) {
  std::array<unsigned char, 32> hash{};
  if (EVP_Digest(bytes.data(), bytes.size(), hash.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    fail(ErrorCode::unsupported, "OpenSSL cannot compute SHA-256");
  }
  return hash;
}

std::string digest_of(std::string_view bytes) {
  const auto hash = sha256(bytes);
  std::array<unsigned char, 2 * hash.size()> text{};
  const int length = EVP_EncodeBlock(text.data(), hash.data(), hash.size());
  return {text.begin(), text.begin() + length};
}

}  // namespace wgk::package
