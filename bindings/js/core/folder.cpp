#include "folder.hpp"

#include "core/fail.hpp"

namespace wgk::web {
namespace js {

// Each gives -1 for what is not at hand yet, which it then fetches.
double WGK_IMPORT(files, has)(Object folder, const char* name, std::size_t name_size);
double WGK_IMPORT(files, size)(Object folder, const char* name, std::size_t name_size);
double WGK_IMPORT(files, read)(Object folder, const char* name, std::size_t name_size,
                               double offset, void* bytes, std::size_t size);
/// Links may not lead this file out of its model's folder.
void WGK_IMPORT(files, confine)(Object folder, const char* name, std::size_t name_size,
                                std::size_t folder_size);
void WGK_IMPORT(files, when_fetched)(Object folder, void* signal);

}  // namespace js
namespace {

std::uint64_t at_hand(const Held& folder, double answer) {
  if (answer < 0) {
    const Signal arrival(Signal::Source::file);
    js::when_fetched(folder.get(), arrival.lend());
    throw NotAtHand{arrival};
  }
  return static_cast<std::uint64_t>(answer);
}

}  // namespace

decoder::Shelf Folder::shelf() const {
  return {[this](const std::string& name) {
            return at_hand(folder_, js::has(folder_.get(), name.data(), name.size())) != 0;
          },
          [](const std::string& name) { return std::filesystem::path(name); }};
}

io::File Folder::open(const std::string& name) const {
  return {at_hand(folder_, js::size(folder_.get(), name.data(), name.size())),
          [folder = folder_, name](std::uint64_t offset, std::span<std::byte> piece) {
            if (!piece.empty()) {
              at_hand(folder, js::read(folder.get(), name.data(), name.size(), offset, piece.data(),
                                       piece.size()));
            }
          }};
}

std::string Folder::within(const std::filesystem::path& folder,
                           const std::filesystem::path& name) const {
  const std::string whole = (folder / name).string();
  js::confine(folder_.get(), whole.data(), whole.size(), folder.native().size());
  return whole;
}

onnx::Bytes Folder::outline_of(const std::filesystem::path& path) {
  if (!outlines_.contains(path)) {
    outlines_.try_emplace(path, io::open_weights(path), path.filename().string());
  }
  try {
    return outlines_.at(path).finish();
  } catch (const Error& error) {
    throw prefixed("cannot load " + path.string(), error);
  }
}

}  // namespace wgk::web

// What the native library does on disk.
namespace wgk {

std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes) {
  const io::File file = io::open_file(path);
  if (file.size > max_bytes) {
    fail(ErrorCode::limit_exceeded, "{} has {} bytes, over the limit of {}", path.string(),
         file.size, max_bytes);
  }
  std::string text(file.size, ' ');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

io::File io::open_file(const std::filesystem::path& path) {
  return web::Folder::current->open(path.string());
}

std::filesystem::path io::path_within(const std::filesystem::path& folder,
                                      const std::filesystem::path& name) {
  return web::Folder::current->within(folder, name);
}

onnx::Bytes onnx::model_bytes(const std::filesystem::path& path) {
  return web::Folder::current->outline_of(path);
}

}  // namespace wgk
