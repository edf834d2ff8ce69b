#include <fstream>

#include "core/fail.hpp"
#include "io/source.hpp"

namespace wgk::io {

WeightFile open_weights(const std::filesystem::path& named) {
  namespace fs = std::filesystem;
  Source source(named);
  source.refuse_if_pointer();
  const fs::path path = fs::absolute(named);
  std::error_code error;
  return {source.size(), [path, size = source.size(), written = fs::last_write_time(path, error)](
                             std::uint64_t offset, std::span<std::byte> piece) {
            std::ifstream stream(path, std::ios::binary);
            stream.seekg(static_cast<std::streamoff>(offset));
            stream.read(reinterpret_cast<char*>(piece.data()), std::ssize(piece));
            std::error_code ignored;
            if (!stream || fs::file_size(path, ignored) != size ||
                fs::last_write_time(path, ignored) != written) {
              fail(ErrorCode::invalid_file,
                   "{} cannot be read, or has changed since the model was opened", path.string());
            }
          }};
}

}  // namespace wgk::io
