#include "package/digest.hpp"

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/hash2/sha2.hpp>

namespace wgk::package {

std::array<unsigned char, 32> sha256(std::string_view bytes) {
  boost::hash2::sha2_256 hasher;
  hasher.update(bytes.data(), bytes.size());
  std::array<unsigned char, 32> hash{};
  std::ranges::copy(hasher.result(), hash.begin());
  return hash;
}

std::string digest_of(std::string_view bytes) {
  namespace base64 = boost::beast::detail::base64;
  const auto hash = sha256(bytes);
  std::string text(base64::encoded_size(hash.size()), '=');
  base64::encode(text.data(), hash.data(), hash.size());
  return text;
}

}  // namespace wgk::package
