#include <cstddef>
#include <cstdint>

#include "fuzz/target.hpp"
#include "wgk/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    wgk::fuzz::consume({reinterpret_cast<const char*>(bytes), size});
  } catch (const wgk::Error&) {
    return 0;
  }
  return 0;
}
