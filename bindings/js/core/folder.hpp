#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/task.hpp"
#include "decoder/files.hpp"
#include "host.hpp"
#include "outline.hpp"

namespace wgk::web {

/// The files of one model (src/folder.js). wgk's readers open paths in the folder that is current.
class Folder {
 public:
  explicit Folder(Object folder) : folder_(hold(folder)) {}

  /// Runs `reader` in this folder, as often as it takes.
  template <class Reader>
  auto read(Reader reader) {
    return when_at_hand([this, reader] {
      current = this;
      return reader();
    });
  }

  [[nodiscard]] decoder::Shelf shelf() const;
  [[nodiscard]] io::File open(const std::string& name) const;
  [[nodiscard]] std::string within(const std::filesystem::path& folder,
                                   const std::filesystem::path& name) const;
  onnx::Bytes outline_of(const std::filesystem::path& path);

  static inline Folder* current = nullptr;

 private:
  Held folder_;
  std::map<std::filesystem::path, Outline> outlines_;
};

}  // namespace wgk::web
