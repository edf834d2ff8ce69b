#include <climits>

#include "core/files.hpp"
#include "onnx/read.hpp"

namespace wgk::onnx {

// Up to Protocol Buffers' own limit.
Bytes model_bytes(const std::filesystem::path& path) {
  return std::make_shared<const std::string>(read_file(path, INT_MAX));
}

}  // namespace wgk::onnx
